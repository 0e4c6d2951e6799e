name: quantization
description: What each number format costs, and saves.
models:
  - {id: HuggingFaceTB/SmolLM2-135M, name: float32}
  - {id: HuggingFaceTB/SmolLM2-135M, name: bfloat16, dtype: bfloat16}
  - {id: HuggingFaceTB/SmolLM2-135M, name: int8, dtype: int8}
scenarios:
  - {scenario: lambada, limit: 40, metrics: [exact_match, answer_perplexity]}
