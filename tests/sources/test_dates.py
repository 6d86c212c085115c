from datetime import date

import numpy as np
import pytest

from topicmill.errors import TopicmillError
from topicmill.sources.dates import parse_times


@pytest.mark.parametrize(
    "values",
    [
        ["2024-01-31", "2023-02-01"],
        ["31/01/2024", "1/2/23"],
        ["1/31/2024 0:00", "02-01-2023"],
        ["31.1.2024", "01. 02. 2023"],
        ["2024/1/31", "2023.02.01"],
        ["31-Jan-24", "February 1st, 2023"],
        ["2024-01-31T02:00:00+02:00", "Wed, 01 Feb 2023 00:00:00 GMT"],
        [20240131, "20230201"],
        [45322, "44958"],
        [1706659200, 1675209600.0],
        [1706659200000, 1675209600000],
        [date(2024, 1, 31), date(2023, 2, 1)],
    ],
    ids=str,
)
def test_spellings_of_two_dates(values):
    times = parse_times([*values, None, " NA "], "date", None)
    assert times.astype(str).tolist() == [
        "2024-01-31T00:00:00",
        "2023-02-01T00:00:00",
        "NaT",
        "NaT",
    ]


def test_years_are_dates_and_other_numbers_are_not():
    assert parse_times([1946, "2024.0"], "when", None).astype("M8[D]").astype(str).tolist() == [
        "1946-01-01", "2024-01-01",
    ]  # fmt: skip
    np.testing.assert_equal(
        parse_times([1, "2.5", "", 45322], "step", None), [1, 2.5, np.nan, 45322]
    )


def test_a_year_of_two_digits_is_never_in_the_future():
    assert str(parse_times(["13.03.66", "5 Mar 66"], "date", None).max()) == "1966-03-13T00:00:00"


def test_an_ambiguous_order_is_asked_for():
    with pytest.raises(TopicmillError, match="--date-order dmy or mdy"):
        parse_times(["01/01/2024", "01/02/2024"], "date", None)
    assert str(parse_times(["01/02/2024"], "date", "mdy")[0]) == "2024-01-02T00:00:00"
    assert str(parse_times(["01.02.2024"], "date", None)[0]) == "2024-02-01T00:00:00"


@pytest.mark.parametrize(
    "values", [["31/1/2024", "1/31/2024"], ["May 5"], ["2024-02-30"], ["12:30"]]
)
def test_what_is_no_date_is_refused(values):
    with pytest.raises(TopicmillError, match="data row 1"):
        parse_times(values, "date", None)
