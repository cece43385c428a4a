"""Results to pictures; no statistics."""
