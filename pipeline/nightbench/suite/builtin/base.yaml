# All its sources are verified, and it needs no judge.
name: base
description: A pretrained model, mostly scored by likelihood.
categories: [accuracy, calibration, efficiency]
models:
  - {id: HuggingFaceTB/SmolLM2-135M, name: SmolLM2-135M}
scenarios:
  - {scenario: mmlu, defaults: {method: letters}}
  - arc_challenge
  - openbookqa
  - winogrande
  - piqa
  - truthfulqa_mc
  - lambada
  - wikitext
  - gsm8k
  - humaneval
