# In full, this is work for a GPU.
name: helm-core
description: HELM's sixteen core scenarios, with its settings.
limit: 1000
trials: 3
sampling: helm
perturbations: [robustness, fairness]
models:
  - {id: openai-community/gpt2, name: gpt2}
  - {id: HuggingFaceTB/SmolLM2-135M-Instruct, name: SmolLM2-135M-Instruct, chat: true}
scenarios:
  - boolq
  - narrativeqa
  - natural_questions_closed
  - natural_questions_open
  - quac
  - scenario: mmlu
    subsets: [abstract_algebra, college_chemistry, computer_security, econometrics, us_foreign_policy]
  # These two show no examples, so more trials would repeat the first.
  - {scenario: hellaswag, trials: 1, optional: true}
  - {scenario: openbookqa, trials: 1}
  - truthfulqa
  - msmarco_regular
  - msmarco_trec
  - cnn_dailymail
  - xsum
  - imdb
  - civil_comments
  - raft
