"""Numbers and lists as a reader wants them."""

import re
from collections.abc import Callable, Iterable
from math import isnan
from typing import NamedTuple

UNDEFINED = "–"
PERCENT = "\N{NO-BREAK SPACE}%"


class Measure(NamedTuple):
    """A figure, and its interval if it has one."""

    text: str
    interval: str = ""


def number(value: float | None) -> str:
    """A count with its thousands set apart, and anything else with two decimals."""
    if value is None or isnan(value):
        return UNDEFINED
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"


def decimal(value: float, low: float = float("nan"), high: float = float("nan")) -> Measure:
    return Measure(number(float(value)), "" if isnan(low) else f"{low:.2f} to {high:.2f}")


def percent(value: float, low: float = float("nan"), high: float = float("nan")) -> Measure:
    if isnan(value):
        return Measure(UNDEFINED)
    interval = "" if isnan(low) else f"{100 * low:.1f} to {100 * high:.1f}"
    return Measure(f"{100 * value:.1f}{PERCENT}", interval)


def difference(
    form: Callable[[float, float, float], Measure], value: float, low: float, high: float
) -> Measure:
    """Return a signed difference. One of shares, whose `form` is `percent`, is in points."""
    if isnan(value):
        return Measure(UNDEFINED)
    scale, digits, unit = (100, 1, "\N{NO-BREAK SPACE}points") if form is percent else (1, 2, "")
    middle, *ends = (
        f"{rounded:{'+' if rounded else 'z'}.{digits}f}"
        for rounded in (round(scale * each, digits) for each in (value, low, high))
    )
    return Measure(middle + unit, "" if isnan(low) else " to ".join(ends))


def share(fraction: float) -> str:
    return f"{100 * fraction:.3g} %"


def counted(count: float, one: str, many: str = "") -> str:
    """Such as "1 scan", "0.5 false findings" or "2 women"."""
    return f"{count:,.10g} {one if count == 1 else many or one + 's'}"


def listed(items: Iterable[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def iso_date(date: str) -> str:
    """A DICOM date as 2024-01-31."""
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", date)


def heading(column: str) -> str:
    """A table's column name as a heading."""
    return column[:1].upper() + column[1:].replace("_", " ")


def probability(p: float) -> Measure:
    return Measure(UNDEFINED if isnan(p) else f"{p:.3f}")
