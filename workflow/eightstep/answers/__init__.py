"""Effects, curves and predictions."""
