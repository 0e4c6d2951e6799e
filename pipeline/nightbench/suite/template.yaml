# Try it with `nightbench preview` and `nightbench run`, each followed by this file's name.

limit: 20                  # Items for each subset. Remove it to run them all.
categories: [accuracy, calibration, efficiency]
# schedule: "0 2 * * *"    # Airflow then runs it every night, if it lies in $NIGHTBENCH_SUITES.
# trackers: mlflow         # Or wandb.

models:
  - HuggingFaceTB/SmolLM2-135M-Instruct    # A hub id, a folder or an S3 prefix.

  # A model behind an OpenAI-compatible server:
  # - id: my-model
  #   backend: openai
  #   base_url: http://127.0.0.1:8000/v1
  #   api_key_env: MY_KEY    # The variable that holds the key.

  # Every checkpoint of a training run:
  # - id: ./checkpoints
  #   name: my-training-run
  #   checkpoints: all

scenarios:
  - truthfulqa_binary      # `nightbench list scenarios` shows the others.

  # Your own questions, in CSV, JSONL, Parquet or XLSX:
  # - path: questions.csv
  #   prompt: "{question}"
  #   answer: answer

  # Your own conversations, scored by score(item, reply) in a file beside this one:
  # - path: chats.jsonl
  #   messages: messages
  #   metrics: ["scoring.py:score"]

  # A task of lm-evaluation-harness, by its name or its YAML file:
  # - lm_eval: arc_easy
