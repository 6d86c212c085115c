"""A worked example: put a model of Wikipedia to work on other people's texts.

    topicmill run enwiki.xml.bz2 -o out/wiki -k 100
    uv run scripts/example_queries.py out/wiki --constitution us-constitution.txt \\
        --books books/ --articles ap.jsonl.xz -o out/example

--books is a folder of novels as plain text, and --articles is xz-compressed JSON Lines with "text".
"""

import argparse
from pathlib import Path

import topicmill
from benchmarks.halves import cut_articles, paired
from topicmill import plots

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("run")
for name in ("--constitution", "--books", "--articles"):
    parser.add_argument(name, type=Path, required=True)
parser.add_argument("-o", "--output", type=Path, required=True)
args = parser.parse_args()
wiki = topicmill.explore(args.run)

inferred = wiki.infer(args.constitution)
print(f"The Constitution: {inferred.words[0]:,} words, {inferred.coverage[0]:.0%} known")
for topic, share in inferred.leading():
    print(f"  {share:6.1%}  topic {topic:<3} {' '.join(wiki.words[topic])}")
print("Nearest articles:")
for neighbour in wiki.similar(args.constitution, n=5):
    print(f"  {neighbour.distance:.3f}  {neighbour.document.title}")

plots.save(plots.document(wiki, args.constitution), args.output / "constitution.png")
plots.save(plots.space(args.books, ["god", "time", "love"]), args.output / "novels.png")
print(f"Plots are in {args.output}")

print("Topics flagged as generic:")
for topic in wiki.generic_topics:
    print(f"  topic {topic:<3} {' '.join(wiki.words[topic])}")
halves, _ = cut_articles(args.articles)
print(f"Halves paired by topics alone, among 7 articles and among {len(halves):,}:")
choices = {"all topics": [], "without generic": "generic"}
for label, without in choices.items():
    found = [paired(wiki, halves, n, metric="hellinger", without=without) for n in (7, len(halves))]
    print(f"  {label:20}", *(f"{share:6.1%}" for share in found))
