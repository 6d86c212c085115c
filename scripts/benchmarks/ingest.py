"""Time `topicmill ingest` beside gensim's WikiCorpus and scikit-learn's CountVectorizer.

The inputs are generated from real ones: pages are repeated with fresh ids and fresh rare words,
a redirect is added for each, and dumps are written as one bzip2 stream. Every timing is the wall
time of a new process, start-up included and compilation aside.

    python scripts/benchmark_ingest.py --data DATA --work SCRATCH
"""

import argparse
import bz2
import json
import lzma
import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, cycle
from pathlib import Path

from benchmarks.measuring import Measured, measured
from benchmarks.peers import GENSIM_INGEST

DUMPS = {
    "2006": "dumps/enwiki-2006-head.xml.bz2",
    "2022": "dumps/enwiki-2022-head.xml.bz2",
    "uk": "dumps/languages/uk.xml.bz2",
    "bn": "dumps/languages/bn.xml.bz2",
    "ja": "dumps/languages/ja.xml.bz2",
}
SPEECHES = "text/un-debates.jsonl.xz"
CASES = ("2006", "2022", "languages", "jsonl")
MARK = "\0"  # where a copy's suffix goes

SKLEARN = """
import json, sys
from sklearn.feature_extraction.text import CountVectorizer
counter = CountVectorizer(stop_words="english", min_df=5, max_df=0.5, max_features=100_000)
counter.fit_transform(json.loads(line)["text"] for line in open(sys.argv[1], encoding="utf-8"))
"""
REDIRECT = """<page>
    <title>Redirect {0}</title>
    <ns>0</ns>
    <id>{0}</id>
    <redirect title="Page {0}" />
    <revision>
      <id>{0}</id>
      <timestamp>2020-01-01T00:00:00Z</timestamp>
      <contributor><username>Bot</username><id>1</id></contributor>
      <text xml:space="preserve">#REDIRECT [[Page {0}]]</text>
    </revision>
  </page>
"""


@dataclass(frozen=True)
class Input:
    path: Path
    megabytes: int  # of text alone: not of the XML or JSON around it


def mark_rare_words(texts: list[str]) -> list[str]:
    """Put MARK after each word that occurs only once."""
    word = re.compile(r"(?<= )[^\x00-`{-\xbf]{5,}(?=[ ,.])")
    counts = Counter(found for text in texts for found in word.findall(text))
    return [word.sub(lambda m: m[0] + MARK * (counts[m[0]] == 1), text) for text in texts]


def copies(texts: list[str], megabytes: int) -> Iterator[tuple[int, str]]:
    """Go round `texts`, with another suffix on their rare words in each round."""
    marked, size = mark_rare_words(texts), 0
    for number, place in enumerate(cycle(range(len(texts)))):
        if size >= megabytes * 1e6:
            return
        copy = number // len(texts)
        suffix = "".join(chr(ord("a") + int(digit)) for digit in str(copy)) if copy else ""
        text = marked[place].replace(MARK, suffix)
        size += len(text.encode())
        yield place, text


def make_dump(real: Path, megabytes: int, path: Path) -> None:
    from topicmill.sources.dump import is_redirect

    header, *pages = bz2.decompress(real.read_bytes()).decode().split("<page>")
    pattern = re.compile(r"(.*?<id>)\d+(</id>.*?<text[^>]*(?<!/)>)(.*?)(</text>.*</page>)", re.S)
    spaces = tuple(f"<title>{name}:" for name in re.findall(r">([^<]+)</namespace>", header))
    articles = [
        found.groups()
        for page in pages
        if (found := pattern.match(page)) and not page.lstrip().startswith(spaces)
        if not is_redirect(text := bytearray(found[3].encode()), 0, len(text))
    ]
    ids = count(1)
    with bz2.open(path, "wt", encoding="utf-8") as out:
        out.write(header)
        for place, text in copies([article[2] for article in articles], megabytes):
            start, middle, _, end = articles[place]
            if "<ns>" not in start:  # without it gensim hangs
                start = start.replace("<id>", "<ns>0</ns>\n    <id>")
            out.write(f"<page>{start}{next(ids)}{middle}{text}{end}\n{REDIRECT.format(next(ids))}")
        out.write("</mediawiki>\n")


def make_json_lines(real: Path, megabytes: int, path: Path) -> None:
    rows = [json.loads(line) for line in lzma.decompress(real.read_bytes()).splitlines()]
    with path.open("w", encoding="utf-8") as out:
        for place, text in copies([row["text"] for row in rows], megabytes):
            print(json.dumps(rows[place] | {"text": text}, ensure_ascii=False), file=out)


def generated(args: argparse.Namespace, name: str, megabytes: int) -> Input:
    """Inputs are kept in the work folder, since compressing one takes minutes."""
    path = args.work / f"{name}-{megabytes}.{'jsonl' if name == 'speeches' else 'xml.bz2'}"
    if not path.exists():
        make = make_json_lines if name == "speeches" else make_dump
        make(args.data / DUMPS.get(name, SPEECHES), megabytes, partial := path.with_suffix(".part"))
        partial.rename(path)
    return Input(path, megabytes)


def timed(*command: object) -> Measured:
    return measured([sys.executable, *command])


def report(system: str, source: Input, timing: Measured) -> float:
    rate = source.megabytes / timing.seconds
    print(
        f"{source.path.name:22} {system:13} {timing.seconds:6.1f} s {rate:6.1f} MB/s "
        f"{timing.gigabytes:5.2f} GB",
        flush=True,
    )
    return rate


def ours(args: argparse.Namespace, source: Path, runs: int) -> Measured:
    """The median run."""
    output, timings = args.work / "corpus.zarr", []
    for _ in range(runs):
        command = "ingest", source, "-o", output, "--workers", args.cores
        shutil.rmtree(output, ignore_errors=True)
        timings.append(timed("-m", "topicmill", *command))
    return sorted(timings, key=lambda timing: timing.seconds)[runs // 2]


def run_case(args: argparse.Namespace, case: str) -> None:
    tenth, fifth = args.megabytes // 10, args.megabytes // 5
    wanted = {
        "languages": [(name, fifth) for name in ("2022", "uk", "bn", "ja")],
        "jsonl": [("speeches", args.megabytes)],
    }.get(case, [(case, tenth), (case, args.megabytes)])
    inputs = [generated(args, *name_and_size) for name_and_size in wanted]
    if args.generate_only:
        return
    ours(args, args.data / DUMPS["ja"], 1)  # compiles the kernels, if they are not yet cached
    rates = [report("topicmill", source, ours(args, source.path, args.runs)) for source in inputs]
    if case == "languages":
        print("  share of the English rate:", *(f"{rate / rates[0]:.2f}" for rate in rates[1:]))
        return
    if case == "jsonl":
        peer, timing = "scikit-learn", timed("-c", SKLEARN, inputs[0].path)
    else:  # gensim reads the tenth, and is compared by its rate
        matrix = args.work / "gensim.mm"
        peer, timing = "gensim", timed("-c", GENSIM_INGEST, inputs[0].path, matrix, args.cores)
    print(f"  {rates[-1] / report(peer, inputs[0], timing):.1f} times as fast as {peer}")


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("cases", nargs="*", default=CASES, help=f"any of {', '.join(CASES)}")
    parser.add_argument("--data", type=Path, required=True, help="the folder of real dumps")
    parser.add_argument("--work", type=Path, required=True, help="a folder for inputs and outputs")
    parser.add_argument("--megabytes", type=int, default=1100, help="of text in the large inputs")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--runs", type=int, default=3, help="of topicmill on each input")
    parser.add_argument("--generate-only", action="store_true")
    args = parser.parse_args()
    if not (args.data / SPEECHES).exists():
        print(f"skipped: {args.data} does not hold the real data")
        return
    args.work.mkdir(parents=True, exist_ok=True)
    for case in args.cases:
        run_case(args, case)


if __name__ == "__main__":
    main()
