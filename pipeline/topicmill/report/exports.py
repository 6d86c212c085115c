"""Export any result by its name, in the format that the file's name tells."""

import os
from typing import Any

from topicmill.errors import TopicmillError
from topicmill.queries.explorer import explore, explore_kind
from topicmill.report import export_models, export_tables
from topicmill.report.export_matrix import write_matrix
from topicmill.report.tables import write_table
from topicmill.settings.queries import EXPORTED_WORDS, EXPORTS
from topicmill.store.corpus import Corpus, open_corpus
from topicmill.store.manifests import PathLike, read_manifest
from topicmill.store.runs import stage_or_self
from topicmill.store.single_files import ending_of, writing

_KINDS = {"paths": "dtm", "prevalence": "dtm", "graph": "ctm"}


def export(
    source: Any,
    what: str | None = None,
    output: PathLike | None = None,
    *,
    corpus: Any = None,
    n_words: int = EXPORTED_WORDS,
    overwrite: bool = False,
) -> None:
    """Write one of `EXPORTS` from a model, a run's folder or, for the matrix, a corpus.

    `what` is by default the first that suits `output`. With no `output`, tables go to stdout.
    """
    ending = ".csv" if output is None else ending_of(output)
    what = what or next((name for name, endings in EXPORTS.items() if ending in endings), "topics")
    if what not in EXPORTS:
        raise TopicmillError(f"{what!r} cannot be exported. These can: {', '.join(EXPORTS)}.")
    if ending not in EXPORTS[what]:
        raise TopicmillError(
            f"to export {what}, name a file ending in {' or '.join(EXPORTS[what])}."
        )
    if what == "matrix":
        with writing(output or "", overwrite=overwrite) as local:
            return write_matrix(_corpus(source, corpus), local, ending)
    explorer = explore_kind(source, _KINDS[what]) if what in _KINDS else explore(source, corpus)
    tables = {
        "topics": export_tables.topics(explorer, n_words),
        "shares": export_tables.shares(explorer),
        "paths": export_tables.paths(explorer, n_words),
        "prevalence": export_tables.prevalence(explorer),
    }
    if what in tables:
        return write_table(tables[what], output, overwrite=overwrite)
    with writing(output or "", overwrite=overwrite) as local:
        if what == "graph":
            export_models.write_graphml(explorer, local)
        elif what == "pyldavis":
            export_models.write_pyldavis(explorer, local)
        else:
            export_models.to_gensim(explorer).save(local)


def _corpus(source: Any, given: Any) -> Corpus:
    if isinstance(source, str | os.PathLike):
        path = stage_or_self(os.fspath(source), "corpus")
        if read_manifest(path)["kind"] == "corpus":
            return open_corpus(path)
    return source if isinstance(source, Corpus) else explore(source, given).corpus
