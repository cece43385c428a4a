"""Formulas, designs, priors and families."""
