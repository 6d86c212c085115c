"""A small run for the tests of queries and reports: three subjects in three scripts."""

import numpy as np
import pandas as pd

from topicmill import CTM, DTM, LDA, ingest

SUBJECTS = {
    "law": "court judge statute appeal verdict jury lawyer trial ruling justice plaintiff witness",
    "space": "orbit rocket planet launch comet lunar galaxy probe telescope crater nebula meteor",
    "arabic": "كتاب مدرسة قلم طالب معلم درس جامعة مكتبة ورقة سؤال جواب امتحان",
    "chinese": "经济 银行 市场 价格 贸易 公司 投资 货币 股票 工资 利润 税收",
}
SCRIPT_TITLE = "</script><img src=x onerror=\"document.title='owned'\">"
FORMULA_TITLE = "=cmd()"
N_DOCUMENTS = 700


def table():
    """Law gives way to space over the years. Each pair of documents shares a rare name."""
    rng, rows = np.random.default_rng(0), []
    for i in range(N_DOCUMENTS):
        year = 2000 + i % 5
        chances = np.array([6 - i % 5, 1 + i % 5, 3, 3])
        main, other = rng.choice(list(SUBJECTS), 2, p=chances / chances.sum())
        words = [*rng.choice(SUBJECTS[main].split(), rng.integers(20, 40))]
        words += [*rng.choice(SUBJECTS[other].split(), rng.integers(1, 12)), f"name{i // 2}x"]
        rows.append((f"Report {i} on {main}", " ".join(words), year, f"https://example.org/{i}"))
    rows[0] = (
        SCRIPT_TITLE,
        " ".join([SCRIPT_TITLE, *[SUBJECTS["law"]] * 200, *(f"name{i}x" for i in range(50, 90))]),
        2000,
        "javascript:x()",
    )
    rows[1] = (
        FORMULA_TITLE,
        " ".join([SUBJECTS["space"]] * 60),
        2001,
        "https://me:secret@example.org",
    )
    rows[2] = "Empty", "", 2002, ""
    rows[3] = "Undated", SUBJECTS["law"], None, ""
    return pd.DataFrame(rows, columns=["title", "text", "year", "url"])


def build(folder):
    corpus = ingest(table(), folder / "corpus.zarr", min_df=2, max_df=1.0)
    lda = LDA(len(SUBJECTS)).fit(corpus)
    for model in (lda, CTM(init=lda).fit(corpus), DTM(init=lda).fit(corpus)):
        model.save(folder / f"{model.kind}.zarr")
    return folder


def topic_of(explorer, subject):
    [topic] = [k for k, words in enumerate(explorer.words) if words[0] in SUBJECTS[subject].split()]
    return topic
