"""Undine against exact solutions, asymptotic laws and experiments. See docs/validation.md."""
