"""From items to requests: layouts, examples, tokens and the window. No I/O."""
