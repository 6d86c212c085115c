"""E-steps, smoothers and scans over counts."""
