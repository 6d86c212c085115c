"""A column of dates or numbers, however it is spelt. No ambiguous date is guessed."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from topicmill.errors import TopicmillError

_MISSING = {"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "?"}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_NUMERIC_DATE = re.compile(r"(\d{1,4})([-/. ]) ?(\d{1,2})\2 ?(\d{1,4})(?!\d)\.?(.*)")
_ORDERS = ("dmy", "mdy", "ymd")
_YEARS, _COMPACT_DATES = (1000, 2200), (1000_01_01, 2200_12_31)
_SPREADSHEET_DAYS = (10_000, 80_000)  # 1927 to 2119
_UNIX_SECONDS = (1e8, 1e10)  # 1973 to 2286
_EPOCH = datetime(1970, 1, 1)


class _Calendar(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """Texts are from the past, so two digits mean the latest such year that has begun."""
        now = date.today().year
        return year if century_specified or year > 99 else now - (now - year) % 100


_CALENDAR = _Calendar()


def parse_timestamps(stamps: Sequence[str]) -> NDArray[np.datetime64]:
    """MediaWiki's timestamps, which are ISO 8601 in UTC."""
    try:
        return np.array([stamp.strip()[:19] for stamp in stamps], "datetime64[s]")
    except ValueError as error:
        raise TopicmillError(f"the dump has a bad <timestamp>: {error}.") from None


def parse_times(values: Sequence[Any], column: str, order: str | None) -> NDArray[Any]:
    """datetime64[s] with NaT, or float64 with NaN if the values are numbers and not dates."""
    places: dict[str, int] = {}
    which = np.fromiter((places.setdefault(spelt(v), len(places)) for v in values), np.int64)
    spellings = list(places)

    def fault(spelling: str, cause: str) -> TopicmillError:
        row = int(np.argmax(which == places[spelling])) + 1
        return TopicmillError(
            f"the column {column!r} has {spelling!r} in data row {row:,}, {cause}\n"
            "To use another column or no times, pass --time COLUMN or --time none."
        )

    if all(not spelling or _NUMBER.fullmatch(spelling) for spelling in spellings):
        return _from_numbers(np.array([float(text or "nan") for text in spellings]), column)[which]
    order = order or _only_order(spellings, fault)
    seconds = []
    for spelling in spellings:
        try:
            seconds.append(_seconds(_moment(spelling, order)) if spelling else None)
        except (ValueError, OverflowError):
            raise fault(spelling, "which is not a date. Dates such as 2024-01-31 are.") from None
    return np.array(seconds, "datetime64[s]")[which]


def spelt(value: Any) -> str:
    if isinstance(value, date):
        return value.isoformat()
    text = "" if value is None else " ".join(str(value).split())
    return "" if text.lower() in _MISSING else text


def _from_numbers(numbers: NDArray[np.float64], column: str) -> NDArray[Any]:
    """Years are dates. So are the usual codes for dates, in a column that is named for dates."""
    known = numbers[np.isfinite(numbers)]
    is_whole, says_date = (known == np.floor(known)).all(), re.search("(?i)dat[eu]|stamp", column)

    def within(bounds: tuple[float, float], unit: float = 1) -> bool:
        return bool(((known >= bounds[0] * unit) & (known <= bounds[1] * unit)).all())

    def convert(to_moment: Any) -> NDArray[np.datetime64]:
        moments = (_seconds(to_moment(n)) if math.isfinite(n) else None for n in numbers.tolist())
        return np.array(list(moments), "datetime64[s]")

    try:
        if is_whole and within(_YEARS):
            return convert(lambda year: datetime(int(year), 1, 1))
        if is_whole and within(_COMPACT_DATES):
            return convert(lambda digits: datetime.fromisoformat(str(int(digits))))
    except ValueError:
        pass
    if says_date and within(_SPREADSHEET_DAYS):
        return convert(lambda days: datetime(1899, 12, 30) + timedelta(seconds=round(days * 86400)))
    for unit in (1, 1000):
        if says_date and within(_UNIX_SECONDS, unit):
            return convert(lambda ticks, unit=unit: _EPOCH + timedelta(seconds=ticks / unit))
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _only_order(spellings: list[str], fault: Any) -> str:
    """The order of day, month and year that fits the whole column."""
    unclear = [
        text for text in spellings if (found := _NUMERIC_DATE.fullmatch(text)) and len(found[1]) < 3
    ]
    readings = {}
    for order in _ORDERS:
        try:
            readings[order] = [_moment(text, order) for text in unclear]
        except (ValueError, OverflowError):
            continue
    if len(readings) > 1 and "dmy" in readings and all(re.match(r"\d+\.", t) for t in unclear):
        return "dmy"  # wherever dates have dots, the day comes first
    for text, *moments in zip(unclear, *readings.values(), strict=True):
        if len(set(moments)) > 1:
            days = " or ".join(sorted({f"{moment:%Y-%m-%d}" for moment in moments}))
            raise fault(text, f"which may be {days}. Pass --date-order {' or '.join(readings)}.")
    if not readings:
        raise fault(unclear[0], "and no one order of day, month and year fits all such dates.")
    return next(iter(readings))


def _moment(text: str, order: str) -> datetime:
    if found := _NUMERIC_DATE.fullmatch(text):
        parts = dict(zip("ymd" if len(found[1]) > 2 else order, found.group(1, 3, 4), strict=True))
        if len(parts["y"]) not in (2, 4):
            raise ValueError(text)
        year = _CALENDAR.convertyear(int(parts["y"]), len(parts["y"]) == 4)
        text = f"{date(year, int(parts['m']), int(parts['d']))}{found[5]}"
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        # What the text leaves out comes from the default, so two defaults reveal a missing year.
        one, other = (
            parser.parse(text, _CALENDAR, default=datetime(year, 1, 1), tzinfos=_offset_alone)
            for year in (4, 8)
        )
        if one != other or text.isdecimal():
            raise
        return one


def _offset_alone(name: str | None, offset: int | None) -> int | None:
    """A zone's name would mean different things on different machines."""
    return offset


def _seconds(moment: datetime) -> int:
    if moment.tzinfo is not None:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return (moment - _EPOCH) // timedelta(seconds=1)
