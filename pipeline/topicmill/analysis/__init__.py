"""Questions put to trained models."""
