"""Scores of rows that a fit has not seen, and fits to simulated tables. checks/ turns their results into findings."""
