"""From bytes to words and counts."""
