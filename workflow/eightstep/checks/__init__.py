"""Checks that turn results into findings."""
