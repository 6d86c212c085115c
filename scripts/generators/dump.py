"""Write a generated dump of the size and hardness of the English Wikipedia's.

    python scripts/generate_dump.py dumps
    python scripts/generate_dump.py later --after dumps    # an edition with 5% of articles changed

Each part is one bzip2 stream, packed by lbzip2, which must be installed. planted_wiki.py describes
what is planted, and scores a run on it. Delete the folder when you are done.
"""

import argparse
import multiprocessing
import os
import shutil
import subprocess
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from generators.planted_pages import ADDED, CHANGED_FROM, LONGEST_PAGE, Wiki, write_pages
from generators.planted_wiki import truth

DISK_PER_ARTICLE = 1700
HEADER = b"""<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11" \
xml:lang="en">
  <siteinfo>
    <sitename>Generated</sitename>
    <dbname>enwiki</dbname>
    <base>https://example.org/wiki/Main_Page</base>
    <namespaces>
      <namespace key="0" case="first-letter" />
      <namespace key="6" case="first-letter">File</namespace>
      <namespace key="14" case="first-letter">Category</namespace>
    </namespaces>
  </siteinfo>
"""


def write_part(wiki, folder, earlier, articles):
    """Gives the bytes of XML that it wrote, and their size when packed."""
    first, stop = articles
    path = folder / f"enwiki-generated-p{2 * first + 1}p{2 * stop}.xml.bz2"
    if earlier and stop <= CHANGED_FROM * wiki.n_articles:
        os.link(earlier / path.name, path)
        return 0, 0
    room, size = np.empty(4 * LONGEST_PAGE, np.uint8), 0
    with (
        open(f"{path}.partial", "wb") as file,
        subprocess.Popen(["lbzip2", "-n", "1"], stdin=subprocess.PIPE, stdout=file) as packer,
    ):
        packer.stdin.write(HEADER)
        while first < stop:
            first, used = write_pages(wiki, first, stop, room)
            size += packer.stdin.write(room[:used].data)
        packer.stdin.write(b"</mediawiki>\n")
    if packer.returncode:
        raise RuntimeError(f"lbzip2 failed on {path}")
    os.rename(f"{path}.partial", path)
    return size, path.stat().st_size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--articles", type=int, default=4_100_000)
    parser.add_argument("--parts", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--after", type=Path, help="the folder of the first edition")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    if not shutil.which("lbzip2"):
        parser.error("lbzip2 is not installed")
    args.folder.mkdir(parents=True, exist_ok=True)
    needed, free = args.articles * DISK_PER_ARTICLE, shutil.disk_usage(args.folder).free
    if needed > free:
        parser.error(
            f"this needs about {needed / 1e9:.1f} GB of disk, and {free / 1e9:.1f} is free"
        )
    bounds = [args.articles * part // args.parts for part in range(args.parts + 1)]
    if args.after:
        bounds.append(round(args.articles * (1 + ADDED)))
    wiki = Wiki(truth(args.seed), args.seed, args.articles, int(bool(args.after)))
    write_pages(wiki, 0, 0, np.empty(0, np.uint8))  # compiled once, before the fork
    with multiprocessing.get_context("fork").Pool(args.jobs) as pool:
        write = partial(write_part, wiki, args.folder, args.after)
        xml, packed = np.sum(pool.map(write, pairwise(bounds), chunksize=1), axis=0)
    print(f"wrote {xml / 1e9:.3f} GB of XML as {packed / 1e9:.3f} GB, {xml / packed:.2f} to 1")


if __name__ == "__main__":
    main()
