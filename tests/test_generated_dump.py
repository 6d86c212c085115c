import numpy as np

import topicmill
from generators import planted_pages, planted_wiki
from generators.dump import HEADER


def pages(first, stop, edition=0):
    wiki, room = (
        planted_pages.Wiki(planted_wiki.truth(0), 0, 1000, edition),
        np.empty(1 << 24, "u1"),
    )
    reached, used = planted_pages.write_pages(wiki, first, stop, room)
    assert reached == stop
    return room[:used].tobytes()


def test_pages_follow_from_their_numbers_and_hold_the_planted_words(tmp_path):
    xml = pages(0, 1000)
    assert xml == pages(0, 300) + pages(300, 1000)
    assert pages(0, 900, edition=1) == pages(0, 900) and pages(900, 1000, 1) != pages(900, 1000)
    (tmp_path / "a.xml").write_bytes(HEADER + xml + b"</mediawiki>")
    corpus = topicmill.ingest(tmp_path / "a.xml", tmp_path / "corpus", min_tokens=0)
    assert len(corpus) == sum(corpus.manifest["source"]["skipped"].values()) == 1000
    expected = planted_wiki.topics_at(planted_wiki.truth(0), 0.5, corpus.vocabulary).mean(axis=0)
    assert np.corrcoef(expected, corpus.document_frequencies)[0, 1] > 0.8
