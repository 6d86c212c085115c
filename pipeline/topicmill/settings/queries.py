"""The choices and defaults of queries, which help must show without loading NumPy."""

METRICS = "blend", "tfidf", "hellinger", "cosine", "jensen-shannon", "euclidean"
MIN_COVERAGE = 0.2
# Those of ingest's settings that say how to read a file; the rest belong to the model.
READING = (
    *("format", "text", "id", "title", "time", "date_order", "encoding"),
    *("split", "passage_words", "vocabulary", "allow_truncated"),
)

EXPORTS = {
    **dict.fromkeys(("topics", "shares", "paths", "prevalence"), (".csv", ".parquet")),
    "matrix": (".mtx", ".mm", ".ldac", ".npz"),
    "graph": (".graphml",),
    "pyldavis": (".html",),
    "gensim": (".gensim", ".model"),
}
EXPORTED_WORDS = 20
