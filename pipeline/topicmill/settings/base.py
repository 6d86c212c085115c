"""What every group of settings has in common."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from topicmill.errors import TopicmillError


class Settings(BaseModel):
    """Frozen, and strict about keys: a mistyped one must not fall back to a default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`, naming every fault in one error."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            faults = {cls._where(fault["loc"]): cls._explain(fault) for fault in error.errors()}
            raise TopicmillError("\n".join(faults.values())) from None

    @classmethod
    def _owner(cls, location: tuple[Any, ...]) -> tuple[type["Settings"], int]:
        """The innermost group that `location` passes through, and its depth."""
        owner, depth = cls, 0
        for key in location[:-1]:
            inner = owner.model_fields[key].annotation if key in owner.model_fields else None
            if not (isinstance(inner, type) and issubclass(inner, Settings)):
                break
            owner, depth = inner, depth + 1
        return owner, depth

    @classmethod
    def _where(cls, location: tuple[Any, ...]) -> str:
        return ".".join(map(str, location[: cls._owner(location)[1] + 1]))

    @classmethod
    def _explain(cls, fault: Mapping[str, Any]) -> str:
        name = cls._where(fault["loc"])
        if fault["type"] == "extra_forbidden":
            known = list(cls._owner(fault["loc"])[0].model_fields)
            guess = get_close_matches(str(fault["loc"][-1]), known, n=1)
            hint = f"Did you mean {guess[0]!r}?" if guess else f"Known: {', '.join(known)}."
            return f"{name!r} is not a setting. {hint}"
        if fault["type"] == "value_error":
            return f"{name}: {fault['ctx']['error']}" if name else str(fault["ctx"]["error"])
        if fault["type"] == "missing":
            return f"{name!r} is required."
        return f"{name} = {fault['input']!r}: {fault['msg'][0].lower()}{fault['msg'][1:]}."
