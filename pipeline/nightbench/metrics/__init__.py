"""Scores for single items as Polars expressions, and their summaries. No I/O."""
