"""Validated settings: one model for each stage serves TOML, flags and Python."""
