"""Paths, fingerprints, workers and the lock."""
