"""Results to pages; no statistics."""
