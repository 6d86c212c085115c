"""Going on from the model of an earlier corpus."""
