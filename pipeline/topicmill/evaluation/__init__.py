"""How good models are, and how they differ."""
