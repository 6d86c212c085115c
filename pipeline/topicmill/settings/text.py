"""How text becomes terms."""

import re

from pydantic import Field, field_validator

from topicmill.settings.base import Settings

_SAME_LANGUAGE = {"simple": "en", "nb": "no", "nn": "no"}


def language_code(tag: str) -> str:
    """The language of a tag or a wiki's code: "pt-BR" is "pt", and "simple" is "en"."""
    code = re.split("[-_]", tag.strip().lower())[0]
    return _SAME_LANGUAGE.get(code, code)


class TextSettings(Settings):
    language: str | None = Field(
        None, description="a code such as de or ja (default: the dump's, or en)"
    )
    stop_words: str = Field(
        "auto", description="auto (the language's function words), none, or a file of words"
    )
    add_stop_words: tuple[str, ...] = Field((), description="more words to drop")
    keep_words: tuple[str, ...] = Field(
        (), description="words to keep despite the stop list and the thresholds"
    )
    stem: bool = Field(False, description="merge the forms of a word, by Snowball's rules")
    phrases: bool = Field(
        False, description='learn pairs such as "new york" as terms; reads the source twice'
    )

    @field_validator("language")
    @classmethod
    def _is_code(cls, tag: str | None) -> str | None:
        if tag is not None and not re.fullmatch("[a-z]{2,3}", language_code(tag)):
            raise ValueError(f"{tag!r} is not a language code such as en, de or ja.")
        return tag and language_code(tag)
