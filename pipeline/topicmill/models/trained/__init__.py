"""A finished model of any kind, and what is told of it."""
