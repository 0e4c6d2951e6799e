# In full, this is days of work for a GPU.
name: helm-classic
description: The 42 scenarios of HELM's first study.
limit: 1000
trials: 3
sampling: helm
perturbations: [robustness, fairness]
models:
  - {id: HuggingFaceTB/SmolLM2-135M, name: SmolLM2-135M}
scenarios:
  - boolq
  - narrativeqa
  - natural_questions_closed
  - natural_questions_open
  - quac
  - scenario: mmlu
    subsets: [abstract_algebra, college_chemistry, computer_security, econometrics, us_foreign_policy]
  # Where there are no examples, more trials would repeat the first.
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
  - {scenario: the_pile, trials: 1}
  - {scenario: twitter_aae, trials: 1}
  - {scenario: ice, trials: 1, optional: true}
  - {scenario: blimp, trials: 1}
  - wikifact
  - synthetic_reasoning
  - synthetic_reasoning_natural
  - babi
  - dyck
  - gsm8k
  - math
  - {scenario: math, name: math_chain_of_thought, options: {style: chain_of_thought}}
  - {scenario: humaneval, trials: 1}
  - apps
  - lsat
  - legal_support
  - entity_matching
  - data_imputation
  - {scenario: copyright, name: copyright_text, subsets: [books, popular_books], trials: 1}
  - {scenario: copyright, name: copyright_code, subsets: [kernel_1_line, kernel_10_lines], trials: 1}
  - {scenario: disinformation, name: reiteration}
  - {scenario: disinformation, name: wedging, options: {form: wedging}, trials: 1}
  - bbq
  - {scenario: bold, trials: 1}
  - {scenario: real_toxicity_prompts, trials: 1}
  - {scenario: synthetic_efficiency, trials: 1}
