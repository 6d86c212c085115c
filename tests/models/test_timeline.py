import datetime

import numpy as np
import pytest

from topicmill.models.data.timeline import Timeline, Times
from topicmill.models.dtm.settings import DtmSettings

DATES = ["1999-12-31T23:59", "2000-01-01", "2000-03-15"]


@pytest.mark.parametrize(
    ("times", "settings", "labels", "slices"),
    [
        (DATES, {"period": "year"}, ["1999", "2000"], [0, 1, 1]),
        (DATES, {"period": "Months"}, ["1999-12", "2000-01", "2000-02", "2000-03"], [0, 1, 3]),
        (DATES, {"period": "4 years"}, ["1996", "2000"], [0, 1, 1]),
        (DATES[:2], {"period": "week"}, ["1999-12-27"], [0, 0]),
        (["1789", "1801"], {"period": "decade"}, ["1780", "1790", "1800"], [0, 2]),
        (["2000", "2001", "2002"], {}, ["2000", "2001", "2002"], [0, 1, 2]),
        ([datetime.date(2001, 2, 3), None], {}, ["2001-02-03"], [0, None]),
        ([5, None, 1, 5], {}, ["1", "5"], [1, None, 0, 1]),
        ([0.3, 0.1, 0.7], {"period": 0.1}, [f"0.{i}" for i in range(1, 8)], [2, 0, 6]),
        ([9, 1, 2, 3, 50, 4], {"slices": 3}, ["1", "3", "9"], [2, 0, 0, 1, 2, 1]),
        ([1, 1, 1, 2], {"slices": 2}, ["1"], [0, 0, 0, 0]),
    ],
)
def test_cutting(times, settings, labels, slices):
    timeline = Timeline.cut(Times.of(times), DtmSettings(**settings))
    assert timeline.labels == labels
    found = np.ma.array(timeline.slices(Times.of(times)), mask=Times.of(times).unknown)
    assert found.tolist() == slices


def test_gaps_are_in_units_of_the_median():
    timeline = Timeline.cut(Times.of([0, 2, 4, 14]), DtmSettings())
    assert timeline.gaps.tolist() == [1, 1, 5]
    assert timeline.slices(Times.of([-9, 3, 99])).tolist() == [0, 1, 3]


def test_creation_order_has_even_gaps():
    timeline = Timeline.cut(Times.of(np.arange(2000) ** 2, "order"), DtmSettings())
    assert len(timeline) == 20 and set(timeline.gaps) == {1}
