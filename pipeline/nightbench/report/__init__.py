"""What people read: progress and summaries."""
