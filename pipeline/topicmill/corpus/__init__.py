"""Ingest: a source becomes a stored corpus.

parts --count--> shards --tally, merge--> vocabulary --rename, shuffle--> matrix and documents
"""

from topicmill.corpus.build import ingest, is_ingested, recipe_of, suits_processes
from topicmill.corpus.origin import Origin, Paths, locate

__all__ = ["Origin", "Paths", "ingest", "is_ingested", "locate", "recipe_of", "suits_processes"]
