name: starter
description: Small models on a few items, with no data to download.
models:
  - {id: openai-community/gpt2, name: gpt2}
  - {id: distilbert/distilgpt2, name: distilgpt2}
scenarios:
  - {scenario: dyck, limit: 50, defaults: {metrics: [exact_match]}}
  - {scenario: caesar, subsets: [shift_1, shift_3, shift_13], limit: 20, defaults: {method: separate}}
  - name: general_knowledge
    path: general_knowledge.csv
    prompt: "Q: {question}\nA:"
    choices: [A, B, C, D]
    answer: answer
    subset: topic
    shots: 3
