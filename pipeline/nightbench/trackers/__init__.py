"""Scores for MLflow and Weights & Biases."""
