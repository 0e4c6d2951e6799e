"""Tasks of lm-evaluation-harness: it builds the requests and scores the replies."""
