"""Decide whether two answers to a query differ by more than two heap plans may.

Allowed are: row order without ORDER BY, the rounding of float sums, which of several equal values stands for a group,
and succeeding where heap fails on a row that the query discards.
"""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Context, Decimal

from expressions import Node
from queries import Query

Row = tuple[str | None, ...]


@dataclass(frozen=True)
class Failure:
    sqlstate: str
    message: str

    def is_about_data(self) -> bool:
        return self.sqlstate.startswith("22") or bool(re.search("cannot convert (NaN|infinity) to", self.message))


Answer = list[Row] | Failure


@dataclass(frozen=True)
class Difference:
    kind: str
    detail: str


def interval_seconds(text: str) -> str:
    """What intervals are compared by, from their ISO 8601 form."""
    date, _, time = text.partition("T")
    seconds = Decimal(0)
    for part, units in (date, {"Y": 360 * 86400, "M": 30 * 86400, "D": 86400}), (time, {"H": 3600, "M": 60, "S": 1}):
        seconds += sum(Decimal(number) * units[unit] for number, unit in re.findall(r"(-?[\d.]+)([A-Z])", part))
    return f"{seconds:.6f}"


# One spelling for all the values that are equal to this one.
CANONICAL: dict[str, Callable[[str], str]] = {
    "float4": lambda text: "0" if text == "-0" else text,
    "float8": lambda text: "0" if text == "-0" else text,
    "numeric": lambda text: str(Decimal(text).normalize(Context(prec=2000))),
    "interval": interval_seconds,
    "bpchar": lambda text: text.rstrip(" "),
    "caseless": str.lower,
}


def exact_part(columns: list[Node], row: Row) -> Row:
    return tuple(
        CANONICAL.get(column.type, str)(value) if column.mark == "~" and value is not None else value
        for column, value in zip(columns, row, strict=True)
        if column.mark != "?"
    )


def rounds_alike(columns: list[Node], left: Row, right: Row) -> bool:
    return all(
        a == b or (a and b and math.isclose(float(a), float(b), abs_tol=1e-7, rel_tol=TOLERANCE[column.type]))
        for column, a, b in zip(columns, left, right, strict=True)
        if column.mark == "?"
    )


TOLERANCE = {"float4": 2e-3, "float8": 1e-9}


def show(rows: list[Row]) -> str:
    return "".join(f"\n  {str(row)[:300]}" for row in rows[:4]) + ("\n  ..." if len(rows) > 4 else "")


def compare_rows(query: Query, expected: list[Row], actual: list[Row]) -> Difference | None:
    ordered = bool(query.sort_keys())
    if expected == actual or (not ordered and Counter(expected) == Counter(actual)):
        return None
    columns = query.columns()
    left, right = ([exact_part(columns, row) for row in rows] for rows in (expected, actual))
    missing, extra = Counter(left) - Counter(right), Counter(right) - Counter(left)
    if missing or extra:
        return Difference(
            "wrong rows",
            f"heap has {len(left)} rows, of which columnstore lacks:{show(list(missing.elements()))}\n"
            f"columnstore has {len(right)} rows, of which heap lacks:{show(list(extra.elements()))}",
        )
    if ordered and left != right:
        n = next(n for n in range(len(left)) if left[n] != right[n])
        return Difference("wrong order", f"from row {n + 1}, heap:{show(expected[n:])}\ncolumnstore:{show(actual[n:])}")
    by_key = dict(zip(right, actual, strict=True))
    for key, row in zip(left, expected, strict=True):
        if not rounds_alike(columns, row, by_key[key]):
            return Difference("wrong rounding", f"heap:{show([row])}\ncolumnstore:{show([by_key[key]])}")
    return None


def compare(query: Query, expected: Answer, actual: Answer) -> Difference | None:
    if isinstance(expected, Failure) and not expected.is_about_data():
        return Difference("bad query", f"heap: {expected}")
    if isinstance(actual, Failure):
        if not isinstance(expected, Failure) or not actual.is_about_data():
            return Difference(f"error {actual.sqlstate}", f"columnstore: {actual}")
        # Which of several errors comes first depends on the order of rows; a division or a cast has two of its own.
        parts = query.failing_parts()
        several = len(parts) > 1 or any(re.search("/|::|ln", part.template) for part in parts)
        if expected.sqlstate != actual.sqlstate and not several:
            return Difference("another error", f"heap: {expected}\ncolumnstore: {actual}")
        return None
    if isinstance(expected, Failure):
        return None if query.may_discard_failing_row() else Difference("no error", f"heap: {expected}")
    return compare_rows(query, expected, actual)
