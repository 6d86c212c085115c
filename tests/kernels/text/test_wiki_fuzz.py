"""Run as a script, with a number of rounds, this fuzzes for longer."""

import os
import random
import subprocess
import sys

MARKUP = """
    {{ }} [[ ]] [ ] { } {| |} |- | || ! !! |+ = == ' '' ''' < > </ /> <!-- --> -{ }- & &# ; : "
    <ref <ref> </ref> <nowiki> </nowiki> <gallery> </gallery> <br <math> :// // __ _ www.
    quote lang lang- caption= text= File: de: Category: .jpg thumb 20px x ISBN nbsp xE9 a l H
    <page> </page> <revision> </revision> <text> </text> <id> </id> <![CDATA[ &amp; <timestamp/>
    é 漢字 ไทย 😀 \u0301 \\ \\u \\ud83d \\ude00 \\n "a":
"""
PIECES = [*MARKUP.split(), "\n", "\n\n", " ", "\r"]


def fuzz(rounds):
    import numba
    import numpy as np

    from topicmill.text.markup import plain_text
    from topicmill.text.tokenizer import Tokenizer
    from topicmill_kernels.text import pages
    from topicmill_kernels.text.json_lines import lift_texts
    from topicmill_kernels.text.spans import Strings, skip

    assert numba.config.BOUNDSCHECK
    try:
        numba.njit(lambda text, members: skip(text, members, 0, 9))(
            np.zeros(1, "u1"), np.ones(1, bool)
        )
    except IndexError:
        pass
    else:
        raise AssertionError("bounds are not checked")
    rng = random.Random(0)
    pieces = [piece.encode() for piece in PIECES]
    for round_ in range(rounds):
        few = rng.sample(pieces, rng.choice((3, 8, len(pieces))))
        is_valid = round_ % 4 > 0
        text = b"".join(
            rng.choices(few if is_valid else [*few, rng.randbytes(2)], k=rng.randint(0, 40))
        )
        page = Strings.of([text])  # alone, so that every array is as short as it may be
        prose = plain_text(page)
        if is_valid:
            prose.data.tobytes().decode()
        if round_ % 8 < 2:
            tokenizer = Tokenizer("en")
            ids = tokenizer.tokens(prose if is_valid else page).ids
            tokenizer.count(ids, np.array([0, len(ids)]))
        pages.scan_pages(page.data, np.zeros((2, pages.COLUMNS), "i8"), np.zeros((3, 64), "i8"))
        ends = np.zeros(1, "i8")
        pages.unescape(page.data, page.offsets[:1], page.offsets[1:], page.data.copy(), ends)
        line = Strings.of([b'{"a":"' * (round_ % 2) + text + b'"}' * (round_ % 3)]).data
        room = np.empty((2, len(line) + 1), np.uint8)
        lift_texts(line, Strings.of([b"a"]).data, room[0], np.zeros(1, "i8"), room[1])
    print(rounds, "rounds")


def test_no_text_kernel_leaves_its_arrays():
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run([sys.executable, __file__, "20000"], env=environment, capture_output=True)
    assert done.stdout == b"20000 rounds\n", done.stderr.decode()


if __name__ == "__main__":
    fuzz(int(sys.argv[1]))
