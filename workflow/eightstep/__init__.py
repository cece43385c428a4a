"""The eight steps of the Bayesian workflow, from a table to a report."""

__version__ = "0.1.0"
