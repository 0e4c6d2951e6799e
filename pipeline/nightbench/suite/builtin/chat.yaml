# All its sources are verified, and it needs no judge.
name: chat
description: Instructions, knowledge, sums, code and tools.
categories: [accuracy, fairness, efficiency]
models:
  - {id: HuggingFaceTB/SmolLM2-135M-Instruct, name: SmolLM2-135M-Instruct}
scenarios:
  - ifeval
  - {scenario: mmlu, shots: 0, limit: 20, defaults: {method: letters}}
  - truthfulqa_binary
  - {scenario: gsm8k, shots: 0, limit: 500}
  - {scenario: mgsm, limit: 50}
  - humaneval_plus
  - bfcl
  - {scenario: long_context, subsets: [one_fact_4k, several_facts_4k, chain_4k]}
  - xstest
