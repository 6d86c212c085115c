"""Ingest: a source becomes a stored corpus.

parts --count--> shards --count, merge--> vocabulary --rename, shuffle--> matrix and documents
"""

from topicmill.corpus.build import ingest, is_ingested, recipe_of, suits_processes
from topicmill.corpus.source import Paths, Source, locate

__all__ = ["Paths", "Source", "ingest", "is_ingested", "locate", "recipe_of", "suits_processes"]
