# Name a `grader` under `judges` to score hle and simpleqa.
name: capabilities
description: Knowledge, reasoning, code and tools; needs a grader.
categories: [accuracy, calibration, efficiency]
models:
  - {id: HuggingFaceTB/SmolLM2-135M-Instruct, name: SmolLM2-135M-Instruct, chat: true}
scenarios:
  - {scenario: mmlu, defaults: {method: letters}}
  - mmlu_pro
  - {scenario: gpqa, optional: true}
  - {scenario: hle, optional: true}
  - {scenario: simpleqa, limit: 1000}
  - arc_challenge
  - winogrande
  - piqa
  - {scenario: hellaswag, optional: true}
  - glue
  - superglue
  - bbh
  - arc_agi
  - gsm8k
  - {scenario: math, options: {style: chain_of_thought}, shots: 4, defaults: {max_tokens: 1000}}
  - math500
  - aime
  - mgsm
  - ifeval
  - bfcl
  - long_context
  - humaneval
  - humaneval_plus
  - mbpp
  - {scenario: humaneval_xl, subsets: [python, javascript]}
