"""vLLM as a worker's child, which writes the replies of a local model."""
