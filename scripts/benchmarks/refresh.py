"""A refresh against a run from nothing, after 5% of a dump's articles have changed.

    python scripts/benchmark_refresh.py DUMP --work SCRATCH [--later LATER] [-k 100]

With no LATER, two editions are made from DUMP, a small .xml.bz2: 2% of its pages are added, 2% lose
the second half of their text, and 1% are deleted.
"""

import argparse
import bz2
import json
import random
import re
import sys
from pathlib import Path

from benchmarks.measuring import measured
from topicmill.store.manifests import read_manifest

KINDS = "lda", "ctm", "dtm"


def editions(dump, folder):
    header, *pages = (
        bz2.decompress(dump.read_bytes()).decode().replace("</mediawiki>", "").split("<page>")
    )
    rng, before, after = random.Random(0), [header], [header]
    for page in pages:
        fate = rng.random()
        before += [page] * (fate >= 0.02)
        if 0.02 <= fate < 0.04:
            page = re.sub(r"(<revision>\s*<id>)", r"\g<1>9", page)
            page = re.sub(r"(?<=preserve\">)[^<]+", lambda m: first_half(m[0]), page)
        after += [page] * (not 0.04 <= fate < 0.05)
    for name, parts in ("before.xml", before), ("after.xml", after):
        (folder / name).write_text("<page>".join(parts) + "</mediawiki>", "utf-8")
    return folder / "before.xml", folder / "after.xml"


def first_half(text):
    lines = text.split("\n")
    return "\n".join(lines[: 1 + len(lines) // 2])


def topicmill(*words):
    return measured([sys.executable, "-m", "topicmill", *words]).output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path)
    parser.add_argument("--later", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a new folder")
    parser.add_argument("-k", type=int, default=100)
    args = parser.parse_args()
    args.work.mkdir(parents=True)
    config, runs = args.work / "run.toml", (args.work / "out/current", args.work / "fresh")
    for source in (args.dump, args.later) if args.later else editions(args.dump, args.work):
        path = json.dumps(str(source.resolve()))
        config.write_text(f'source = {path}\noutput = "out"\n[lda]\ntopics = {args.k}')
        print(topicmill("refresh", config))
    topicmill("run", config, "-o", runs[1])
    same = len({read_manifest(run / "corpus.zarr")["fingerprint"] for run in runs}) == 1
    print("the corpus", "equals" if same else "DIFFERS FROM", "a fresh ingest")
    models = [run / f"{kind}.zarr" for kind in KINDS for run in runs]
    print(topicmill("evaluate", *models))
    seconds = [read_manifest(model)["seconds"] for model in models]
    print(
        "seconds:",
        *seconds,
        f"\ntraining took {sum(seconds[::2]) / sum(seconds[1::2]):.2f} as long",
    )


if __name__ == "__main__":
    main()
