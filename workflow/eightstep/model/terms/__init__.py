"""The kinds of term that add up to a parameter's linear predictor."""
