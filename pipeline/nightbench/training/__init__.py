"""A model's checkpoints: which to evaluate, which is best, and where a drop began."""
