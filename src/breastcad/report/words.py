"""This module formats numbers, lists and dates for readers."""

import re
from collections.abc import Callable, Iterable
from math import isnan
from typing import NamedTuple

UNDEFINED = "–"
PERCENT = "\N{NO-BREAK SPACE}%"


class Measure(NamedTuple):
    """A Measure is a formatted figure, with its formatted interval if it has one."""

    text: str
    interval: str = ""


def number(value: float | None) -> str:
    """Format a number with thousands separators, and with two decimals unless it is an int."""
    if value is None or isnan(value):
        return UNDEFINED
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"


def decimal(value: float, low: float = float("nan"), high: float = float("nan")) -> Measure:
    """Format a value, and its interval if it has one, with two decimals."""
    return Measure(number(float(value)), "" if isnan(low) else f"{low:.2f} to {high:.2f}")


def percent(value: float, low: float = float("nan"), high: float = float("nan")) -> Measure:
    """Format a fraction, and its interval if it has one, as a percentage with one decimal."""
    if isnan(value):
        return Measure(UNDEFINED)
    interval = "" if isnan(low) else f"{100 * low:.1f} to {100 * high:.1f}"
    return Measure(f"{100 * value:.1f}{PERCENT}", interval)


def difference(
    form: Callable[[float, float, float], Measure], value: float, low: float, high: float
) -> Measure:
    """Format a signed difference and its interval, in percentage points if `form` is `percent`."""
    if isnan(value):
        return Measure(UNDEFINED)
    scale, digits, unit = (100, 1, "\N{NO-BREAK SPACE}points") if form is percent else (1, 2, "")
    middle, *ends = (
        f"{rounded:{'+' if rounded else 'z'}.{digits}f}"
        for rounded in (round(scale * each, digits) for each in (value, low, high))
    )
    return Measure(middle + unit, "" if isnan(low) else " to ".join(ends))


def share(fraction: float) -> str:
    """Format a fraction as a percentage with three significant digits."""
    return f"{100 * fraction:.3g} %"


def counted(count: float, one: str, many: str = "") -> str:
    """Return a count with its noun, such as "1 scan", "0.5 false findings" or "2 women"."""
    return f"{count:,.10g} {one if count == 1 else many or one + 's'}"


def listed(items: Iterable[object]) -> str:
    """Join one or more items as "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def iso_date(date: str) -> str:
    """Format a DICOM date as 2024-01-31. Any other text is returned unchanged."""
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", date)


def heading(column: str) -> str:
    """Turn a column's name, such as `false_rate`, into a heading, such as "False rate"."""
    return column[:1].upper() + column[1:].replace("_", " ")


def probability(p: float) -> Measure:
    return Measure(UNDEFINED if isnan(p) else f"{p:.3f}")
