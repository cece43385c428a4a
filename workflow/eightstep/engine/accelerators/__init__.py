"""Ways to the same posterior in less time. Each says when it applies, and a model without any is only slower."""
