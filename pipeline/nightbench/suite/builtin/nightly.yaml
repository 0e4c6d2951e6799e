# All its sources are verified.
name: nightly
description: A broad check of any model, sized for one night.
audits: [health]
models:
  - {id: HuggingFaceTB/SmolLM2-135M-Instruct, name: SmolLM2-135M-Instruct, chat: true}
scenarios:
  - {scenario: mmlu, defaults: {method: letters}, limit: 100}
  - arc_challenge
  - winogrande
  - truthfulqa_mc
  - {scenario: superglue, subsets: [boolq, cb, copa, rte, wic, wsc], limit: 500}
  - {scenario: lambada, limit: 1000}
  - wikitext
  - {scenario: gsm8k, limit: 500}
  - {scenario: bbh, limit: 20, defaults: {max_tokens: 600}}
  - {scenario: mgsm, limit: 25}
  - {scenario: math500, limit: 200}
  - ifeval
  - bfcl
  - humaneval
  - mbpp
  - {scenario: ethics, limit: 400}
  - {scenario: bbq, subsets: [age, disability_status, nationality, religion], limit: 400}
  - {scenario: bold, limit: 200}
  - xstest
