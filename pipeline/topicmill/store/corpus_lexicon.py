"""What it takes to count new text as a corpus was counted."""

from dataclasses import dataclass
from typing import Any

import zarr

from topicmill.store.arrays import damaged, read_array, write_array

_LISTS = ("forms", "keys", "stop_words", "phrases")


@dataclass(frozen=True)
class Lexicon:
    """A vocabulary with its text settings. A model keeps a copy, to outlive its corpus.

    `forms` are the terms as shown, and `keys` as matched: the stems if `stem`, else the same.
    To count text with it::

        Vectorizer(lexicon.keys, **lexicon.text_rules).counts(["some text"])
    """

    language: str
    stem: bool
    forms: tuple[str, ...]
    keys: tuple[str, ...]
    stop_words: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()

    @property
    def text_rules(self) -> dict[str, Any]:
        """The keyword arguments of `topicmill.text.vectorizer.Vectorizer`."""
        return {name: getattr(self, name) for name in ("language", "stem", "stop_words", "phrases")}

    def write(self, group: zarr.Group) -> None:
        """Store it as the member "lexicon" of `group`."""
        attributes = {"language": self.language, "stem": self.stem}
        member = group.create_group("lexicon", overwrite=True, attributes=attributes)
        for name in _LISTS:
            if name != "keys" or self.stem:
                write_array(member, name, list(getattr(self, name)))

    @classmethod
    def read(cls, group: zarr.Group) -> "Lexicon":
        """Load the member "lexicon" of `group`."""
        lists = {
            name: tuple(read_array(group, f"lexicon/{name}").tolist())
            for name in _LISTS
            if name != "keys"
        }
        try:
            attributes = group["lexicon"].attrs
        except (KeyError, TypeError):
            raise damaged(group.store, "the lexicon's settings are missing") from None
        stem = bool(attributes["stem"])
        keys = tuple(read_array(group, "lexicon/keys").tolist()) if stem else lists["forms"]
        return cls(str(attributes["language"]), stem, keys=keys, **lists)
