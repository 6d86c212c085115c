"""Text to terms: markup, words, stop lists and stems."""
