"""Time slices: how documents' times are cut up, and where a new time falls."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from topicmill.errors import TopicmillError
from topicmill.settings.models import MAX_SLICES, SlicedSettings, parse_period
from topicmill_kernels.vector.arrays import Doubles, Ints

_PERIODS = "day", "week", "month", "quarter", "year", "2 years", "5 years", "decade", "25 years"
_MAX_PERIODS, _MAX_DISTINCT = 30, 100  # about as many slices as a plot can show
_EQUAL_SLICES, _MIN_IN_EQUAL_SLICE = 20, 50  # fewer documents in a slice are mostly noise
_MONDAY = 4  # days from the epoch
_PAGE_ID = re.compile(r"(?:from )?id[ :=]?(\d+)")  # as a slice's label has it


@dataclass(frozen=True)
class Times:
    """A number for each document, NaN if unknown. "date" is in seconds from 1970."""

    values: Doubles
    kind: str

    @classmethod
    def of(cls, times: Any, kind: str | None = None) -> Self:
        """From numbers; dates as NumPy, pandas, datetime or ISO 8601 has them; or "id 123"."""
        if getattr(getattr(times, "dtype", None), "tz", None):
            times = times.to_numpy("datetime64[s]")
        array = np.asarray(times)
        if array.size and array.dtype.kind in "OUT" and all(map(_is_page_id, array.ravel())):
            array, kind = np.array([int(_PAGE_ID.sub(r"\1", t)) for t in array.ravel()]), "order"
        try:
            if array.dtype.kind == "O" and not any(map(_is_date, array.ravel())):
                array = array.astype(np.float64)
            if array.dtype.kind in "iuf":
                values, kind = array.astype(np.float64), kind or "number"
            else:
                if array.dtype.kind == "O":
                    array = np.array([t if t == t else None for t in array.ravel()])
                dates = array.astype("datetime64[s]")
                values, kind = np.where(np.isnat(dates), np.nan, dates.astype(np.int64)), "date"
        except (TypeError, ValueError) as error:
            raise TopicmillError(f"times must be numbers or ISO 8601 dates: {error}") from None
        if np.isinf(values).any():
            raise TopicmillError("a time is infinite. Use NaN for one that is unknown.")
        return cls(np.atleast_1d(values), kind)

    @property
    def unknown(self) -> NDArray[np.bool_]:
        return np.isnan(self.values)

    def at(self, rows: Any) -> Self:
        return replace(self, values=self.values[rows])


def _is_page_id(value: Any) -> bool:
    return isinstance(value, str) and bool(_PAGE_ID.fullmatch(value))


def _is_date(value: Any) -> bool:
    return isinstance(value, str | np.datetime64) or hasattr(value, "year")


@dataclass(frozen=True)
class Timeline:
    """Slice t holds the times from `starts[t]`; `centres` set the gaps between slices."""

    kind: str
    starts: Doubles
    centres: Doubles

    @classmethod
    def cut(cls, times: Times, settings: SlicedSettings) -> Self:
        known = np.sort(times.values[~times.unknown])
        if not len(known):
            raise TopicmillError("no document has a time, so there is nothing for a DTM to follow.")
        starts = None
        if settings.period:
            starts = _periods(known, times.kind, settings.period, MAX_SLICES)
            if starts is None:
                raise TopicmillError(
                    f"the period {settings.period!r} makes over {MAX_SLICES:,} slices. "
                    "Choose a longer one."
                )
        elif not settings.slices and times.kind == "date":
            options = (_periods(known, "date", period, _MAX_PERIODS) for period in _PERIODS)
            fitting = [option for option in options if option is not None]
            # Times that are only years have no use for empty months.
            starts = next((s for s in fitting if _is_mostly_filled(s, known)), None)
        elif not settings.slices and times.kind == "number":
            distinct = np.unique(known)
            starts = distinct if len(distinct) <= _MAX_DISTINCT else None
        if starts is not None:
            return cls(times.kind, starts, starts)
        n = settings.slices or int(np.clip(len(known) // _MIN_IN_EQUAL_SLICE, 1, _EQUAL_SLICES))
        starts = np.unique(known[np.arange(n) * len(known) // n])
        first = known.searchsorted(starts)
        centres = np.add.reduceat(known, first) / np.diff([*first, len(known)])
        if times.kind == "order":  # ids say nothing of how much time lies between
            centres = np.arange(len(starts), dtype=np.float64)
        return cls(times.kind, starts, centres)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def gaps(self) -> Doubles:
        """From each slice to the next, in units of the median gap."""
        gaps = np.diff(self.centres).astype(np.float64)
        return gaps / np.median(gaps) if len(gaps) else gaps

    def can_place(self, kind: str | None) -> bool:
        """Page ids and true times say nothing of each other, though both may be numbers."""
        return kind is not None and (kind == "order") == (self.kind == "order")

    def slices(self, times: Times) -> Ints:
        """Each time's slice, or the nearest one. An unknown time gets the first."""
        values, unknown = times.values, times.unknown
        if not self.can_place(times.kind):
            raise TopicmillError(
                "this model's slices follow page ids, since its dump has no dates. Give a page "
                f"id, such as 'id {self.starts[len(self) // 2]:.0f}', or ingest with --history."
                if self.kind == "order"
                else f"this model's times are {self.kind}s, not page ids."
            )
        if self.kind == "date" and times.kind != "date":
            years = values[~unknown]
            if ((years != years.round()) | (np.abs(years) > 9999)).any():
                raise TopicmillError("this model's times are dates. Give dates, or whole years.")
            values = _seconds((np.nan_to_num(values) - 1970).astype(np.int64), "Y")
        elif times.kind == "date" and self.kind != "date":
            raise TopicmillError("this model's times are numbers, not dates.")
        found = np.maximum(self.starts.searchsorted(values, side="right") - 1, 0)
        return np.where(unknown, 0, found).astype(np.int32)

    @property
    def shown_starts(self) -> NDArray[Any]:
        return self.starts.astype("int64").astype("M8[s]") if self.kind == "date" else self.starts

    @property
    def labels(self) -> list[str]:
        """Each slice's start, no finer than the starts are."""
        if self.kind != "date":
            prefix = "from id " if self.kind == "order" else ""
            return [f"{prefix}{start:.12g}" for start in self.starts]
        dates = self.shown_starts
        unit: Any = next(unit for unit in "YMDs" if (dates.astype(f"M8[{unit}]") == dates).all())
        return np.datetime_as_string(dates, unit).tolist()


def _seconds(numbers: NDArray[Any], unit: str) -> Doubles:
    return numbers.astype(f"M8[{unit}]").astype("M8[s]").astype(np.int64).astype(np.float64)


def _is_mostly_filled(starts: Doubles, known: Doubles) -> bool:
    return 2 * len(np.unique(known.searchsorted(starts))) > len(starts)


def _periods(known: Doubles, kind: str, period: str, most: int) -> Doubles | None:
    """The starts of the periods that cover `known`, at round times; None if over `most`."""
    length, unit = parse_period(period)
    if (unit is None) == (kind == "date"):
        example = "'year' or '6 months'" if kind == "date" else "a number; or give slices"
        what = {"date": "dates", "number": "numbers", "order": "page ids"}[kind]
        raise TopicmillError(f"the times are {what}, so the period must be like {example}.")
    ends, origin = known[[0, -1]], 0
    if unit is not None:
        ends = ends.astype(np.int64).astype("M8[s]").astype(f"M8[{unit}]").astype(np.int64)
        origin = {"M": -1970 * 12, "D": _MONDAY}.get(unit, 0)
    first, last = np.floor(((ends - origin) / length).round(9)).astype(np.int64)
    if last - first >= most:
        return None
    starts = origin + np.arange(first, last + 1) * length
    return starts.round(12).astype(np.float64) if unit is None else _seconds(starts, unit)
