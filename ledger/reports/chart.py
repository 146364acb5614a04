"""The geometry of the chart of findings over time. Lengths are percentages of the plot."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import count
from typing import NamedTuple

from ledger.audit.audits import BUCKETS

_MAX_COLUMNS = 48
_MIN_COLUMNS = 8


class _Period(NamedTuple):
    name: str
    start: Callable[[datetime], datetime]
    longest: timedelta
    label: str


def _midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0)


_PERIODS = (
    _Period("hour", lambda t: t, timedelta(hours=1), "%Y-%m-%d %H:00"),
    _Period("day", _midnight, timedelta(days=1), "%Y-%m-%d"),
    _Period("week", lambda t: _midnight(t) - timedelta(t.weekday()), timedelta(7), "%Y-%m-%d"),
    _Period("month", lambda t: _midnight(t).replace(day=1), timedelta(31), "%Y-%m"),
    _Period("year", lambda t: _midnight(t).replace(month=1, day=1), timedelta(366), "%Y"),
)


class Segment(NamedTuple):
    bucket: str
    top: float
    height: float


class Column(NamedTuple):
    label: str
    counts: Counter[str]
    segments: list[Segment]


class Chart(NamedTuple):
    period: str
    ceiling: int
    """The count at the top of the plot. Half of it is a whole number too."""
    columns: list[Column]
    """One for each period, the empty ones too, so that distance is time."""


def of_findings(by_hour: Iterable[tuple[str, str, int]]) -> Chart | None:
    """Stack findings in the shortest period that gives a readable number of columns."""
    rows = [(datetime.fromisoformat(hour), bucket, found) for hour, bucket, found in by_hour]
    if not rows:
        return None
    first, last = rows[0][0], rows[-1][0]
    period = next((p for p in _PERIODS if last - first < p.longest * _MAX_COLUMNS), _PERIODS[-1])
    starts = _starts(period, min(first, last - period.longest * (_MIN_COLUMNS - 1)), last)
    counts: dict[datetime, Counter[str]] = {start: Counter() for start in starts}
    for hour, bucket, found in rows:
        counts[period.start(hour)][bucket] += found
    ceiling = _round_up(max(of_period.total() for of_period in counts.values()))
    columns = [
        Column(start.strftime(period.label), of_period, list(_stack(of_period, ceiling)))
        for start, of_period in counts.items()
    ]
    return Chart(period.name, ceiling, columns)


def _starts(period: _Period, first: datetime, last: datetime) -> Iterator[datetime]:
    start = period.start(first)
    while start <= last:
        yield start
        start = period.start(start + period.longest)


def _round_up(tallest: int) -> int:
    steps = (step * 10**power for power in count() for step in (1, 2, 3, 4, 5, 6, 8))
    return int(next(step for step in steps if step >= tallest and step % 2 == 0))


def _stack(counts: Counter[str], ceiling: int) -> Iterator[Segment]:
    """Disagreements sit on the axis, where their heights are easiest to compare."""
    top = 100.0
    for bucket in filter(counts.__getitem__, BUCKETS):
        height = 100 * counts[bucket] / ceiling
        top -= height
        yield Segment(bucket, round(top, 2), round(height, 2))
