"""From words to terms: stop lists and stems."""

from dataclasses import dataclass
from importlib.resources import files

import Stemmer

from topicmill.errors import TopicmillError
from topicmill.text.alphabet import normalise_words

# Among stems, starts the key of a stop word, which must not merge with a stem spelt the same.
_STOPPED = "\x01"


def function_words(language: str) -> list[str]:
    """The built-in stop list, which is empty for a language that has none."""
    path = files("topicmill.text") / "stop_lists" / f"{language}.txt"
    return normalise_words(path.read_text("utf-8").split(), language) if path.is_file() else []


def stemmer(language: str) -> Stemmer.Stemmer:
    """A new one each time, since threads cannot share one."""
    try:
        return Stemmer.Stemmer(language, 0)
    except KeyError:
        raise TopicmillError(
            f"Snowball has no stemmer for the language {language!r}. Leave out --stem."
        ) from None


@dataclass(frozen=True)
class TermRule:
    """Gives each word its key: words with one key are one term."""

    language: str
    stem: bool
    stop_words: frozenset[str]

    def keys(self, words: list[str]) -> list[str]:
        if not self.stem:
            return words
        stem_all, stop_words = stemmer(self.language).stemWords, self.stop_words
        stems = (
            " ".join(stem_all(word.split())) if " " in word else stem or word
            for word, stem in zip(words, stem_all(words), strict=True)
        )
        return [
            _STOPPED + word if word in stop_words else stem
            for word, stem in zip(words, stems, strict=True)
        ]
