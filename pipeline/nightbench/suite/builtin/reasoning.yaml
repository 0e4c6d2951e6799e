# All its sources are verified, and it needs no judge. Set a `budget`: replies may be long.
name: reasoning
description: Competition mathematics, puzzles and code.
categories: [accuracy, efficiency]
models:
  - {id: HuggingFaceTB/SmolLM2-135M-Instruct, name: SmolLM2-135M-Instruct}
scenarios:
  - aime
  - math500
  - {scenario: bbh, shots: 0, limit: 20}
  - humaneval_plus
  - {scenario: long_context, subsets: [chain_1k, chain_4k]}
