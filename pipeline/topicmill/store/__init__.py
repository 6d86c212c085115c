"""Corpora and models as Zarr 3 groups."""
