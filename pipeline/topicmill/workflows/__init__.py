"""Whole jobs, built from stages."""
