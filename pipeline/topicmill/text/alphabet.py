"""Which characters make words, and one spelling for each word."""

import functools
import re
import unicodedata

import numpy as np

from topicmill_kernels.text.words import DIGIT, LETTER, MARK, SEPARATOR, UNSPACED
from topicmill_kernels.vector.arrays import Bytes

_IDEOGRAPH_PLANES = slice(0x20000, 0x40000)
_UNSPACED_BLOCKS = (
    (0x0E00, 0x0F00),  # Thai, Lao
    (0x1000, 0x10A0),  # Myanmar
    (0x1780, 0x1800),  # Khmer
    (0x3005, 0x3100),  # iteration marks, kana
    (0x31F0, 0x3200),
    (0x3400, 0xA000),  # Han
    (0xF900, 0xFB00),
    (0xFF66, 0xFFA0),  # half-width kana
)
# Apostrophes, the soft hyphen, invisible joiners and Hebrew's geresh.
_JOINERS = "'’ʼ\u00ad\u200c\u200d\u2060\ufeff\u05f3\u05f4"

_INVISIBLE = re.compile("[\u00ad\u034f\u0640\u200d\u2060\ufe00-\ufe0f\ufeff]")
# A non-joiner is spelling only inside Arabic script, and an acute on Cyrillic only marks stress.
_NON_JOINER = re.compile("\u200c(?![\u0620-\u06ff])")
_STRESS = re.compile("[\u0300\u0301](?<=[\u0400-\u04ff].)")
_ENDING = re.compile(r"'(?:s|ll|re|ve|d|m)?'*(?=\n)")  # closing quotes, and English clitics
_SUFFIX = re.compile(r"'.*")
_ELISIONS = {
    "fr": "l|d|j|m|n|s|t|c|qu|jusqu|lorsqu|puisqu|quoiqu",
    "it": "l|d|c|m|n|s|t|v|un|all|dall|dell|nell|sull|coll|quell|quest|anch|senz",
    "ca": "l|d|m|n|s|t",
}
_VOWELS_AM = {"\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3"}  # NFKC splits Thai's and Lao's
_ROMAN_NUMERAL = re.compile(r"^[IVX]+\b", re.MULTILINE)
_DOTLESS_I = ("tr", "az", "crh", "gag")


@functools.cache
def roles(language: str) -> Bytes:
    """The role of each code point in a word."""
    points = np.arange(_IDEOGRAPH_PLANES.start, dtype="<u4")
    characters = points.tobytes().decode("utf-32-le", "surrogatepass")
    categories = np.frombuffer("".join(map(unicodedata.category, characters)).encode(), "S2")
    families = categories.astype("S1")
    table = np.full(_IDEOGRAPH_PLANES.stop, UNSPACED, np.uint8)
    table[points] = np.select(
        [families == b"L", families == b"M", categories == b"Nd"], [LETTER, MARK, DIGIT], SEPARATOR
    )
    for start, stop in _UNSPACED_BLOCKS:
        block = table[start:stop]
        block[block == LETTER] = UNSPACED
    table[[ord(joiner) for joiner in _JOINERS + "·" * (language == "ca")]] = MARK
    return table


def normalise(lines: str, language: str) -> str:
    """Respell words, each ending in a newline: NFKC, lower case, and no clitics."""
    if not lines.isascii():
        lines = unicodedata.normalize("NFKC", _INVISIBLE.sub("", lines))
        lines = lines.replace("’", "'").replace("ʼ", "'").replace("İ", "i")
        for parts, whole in _VOWELS_AM.items():
            lines = lines.replace(parts, whole)
        if "\u200c" in lines:
            lines = _NON_JOINER.sub("", lines)
        if "\u0301" in lines or "\u0300" in lines:
            lines = _STRESS.sub("", lines)
    if language in _DOTLESS_I:
        lines = _ROMAN_NUMERAL.sub(lambda numeral: numeral[0].lower(), lines)
        return _SUFFIX.sub("", lines.replace("I", "ı").lower())
    lines = lines.lower()
    if language in _ELISIONS:
        lines = re.sub(f"\n(?:{_ELISIONS[language]})'", "\n", "\n" + lines)[1:]
    return _ENDING.sub("", lines)


def normalise_words(words: list[str], language: str) -> list[str]:
    """Respell words that a user typed."""
    lines = "".join(" ".join(word.split()) + "\n" for word in words)
    return normalise(lines, language).split("\n")[:-1]
