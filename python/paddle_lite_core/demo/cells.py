"""Tells columns of numbers from columns of text, whatever their spelling."""

import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import TypeAlias

# None where a value is missing.
Values: TypeAlias = list[int | float | str | None]

_MISSING = {"", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_MOSTLY = 0.8  # This share of a column's cells make it a column of numbers.
_REMEMBERED = 1 << 16  # A column's cells repeat, so the readings of this many are kept.
_UNITS = "$€£¥% "
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-|[-\u2212](.+)")


class _Style:
    """One way to write numbers."""

    def __init__(self, separators: str, point: str) -> None:
        whole = rf"[0-9]{{1,40}}|[1-9][0-9]{{0,2}}(?:[{separators}][0-9]{{3}}){{1,9}}"
        self._pattern = re.compile(
            rf"\+?(?:(?:{whole})(?:[{point}][0-9]*)?|[{point}][0-9]+)(?:e[-+]?[0-9]{{1,3}})?"
        )
        self._plain = str.maketrans({point: ".", **dict.fromkeys(separators)})

    def read(self, text: str) -> int | float | None:
        """Whole numbers stay exact, as they may be ids."""
        negative = _NEGATIVE.fullmatch(text.strip(_UNITS))
        digits = ("".join(negative.groups("")) if negative else text).strip(_UNITS)
        if not self._pattern.fullmatch(digits):
            return None
        digits = digits.translate(self._plain)
        value = int(digits) if digits.isdigit() else float(digits)
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        return -value if negative else value


# 1,234.5 and 1.234,5.
_STYLES = (_Style(", '", "."), _Style(". '", ","))


def _read(cell: str) -> tuple[int | float | str | None, ...]:
    """The plain text, or None if the value is missing, and then its number in each style."""
    text = " ".join(unicodedata.normalize("NFKC", cell).casefold().split())
    if text in _MISSING:
        return None, None, None
    return cell if text == cell else text, _STYLES[0].read(text), _STYLES[1].read(text)


class _Column:
    """Cells, read in each style."""

    def __init__(self, cells: Sequence[str]) -> None:
        readings = list(map(functools.lru_cache(_REMEMBERED)(_read), cells))
        self._texts, *self._numbers = ([each[part] for each in readings] for part in range(3))
        present, points, commas = (
            len(cells) - values.count(None) for values in (self._texts, *self._numbers)
        )
        self._is_numeric = max(points, commas) >= _MOSTLY * present
        # How many more cells fit a decimal comma than a decimal point.
        self.lead_of_commas = commas - points if self._is_numeric else 0

    def values(self, lead_in_table: int) -> Values:
        if not self._is_numeric:
            return list(self._texts)
        numbers = self._numbers[1 if (self.lead_of_commas or lead_in_table) > 0 else 0]
        pairs = zip(self._texts, numbers, strict=True)
        return [text if number is None else number for text, number in pairs]


def interpret(cells: Sequence[str]) -> Values:
    """Text in lower case. In a column that is mostly numbers, those cells become numbers."""
    return _Column(cells).values(0)


def interpret_table(table: Mapping[str, Sequence[str]]) -> dict[str, Values]:
    """The same for each column. One that fits both styles, as 1.500 does, follows the others."""
    columns = {name: _Column(cells) for name, cells in table.items()}
    lead = sum(column.lead_of_commas for column in columns.values())
    return {name: column.values(lead) for name, column in columns.items()}
