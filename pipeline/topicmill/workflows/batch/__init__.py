"""Runs as batch jobs."""
