"""Metrics that are plain functions in a file beside the suite."""
