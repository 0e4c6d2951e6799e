name: starter
description: A chat and a base model; downloads no dataset.
perturbations: [robustness]
categories: [accuracy, calibration, robustness, efficiency]
models:
  - {id: HuggingFaceTB/SmolLM2-135M-Instruct, name: SmolLM2-135M-Instruct}
  - {id: openai-community/gpt2, name: gpt2}
scenarios:
  - name: capitals
    path: capitals.csv
    prompt: "What is the capital of {country}?"
    answer: capital
    subset: continent
    shots: 2
    perturbations: []
  - name: general_knowledge
    path: general_knowledge.csv
    prompt: "Q: {question}\nA:"
    choices: [A, B, C, D]
    answer: answer
    subset: topic
    shots: 3
