"""Tells columns of numbers from columns of text, whatever their spelling."""

import collections
import re
import unicodedata
from collections.abc import Sequence
from typing import TypeAlias

# None where a value is missing.
Values: TypeAlias = list[int | float | str | None]

_MISSING = {"", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_MOSTLY = 0.8  # This share of a column's cells make it a column of numbers.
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


# 1,234.5 and 1.234,5. The one that fits more cells of a column is taken, or else the first.
_STYLES = (_Style(", '", "."), _Style(". '", ","))


def interpret(cells: Sequence[str]) -> Values:
    """Text in lower case. In a column that is mostly numbers, those cells become numbers."""
    plain = {
        cell: " ".join(unicodedata.normalize("NFKC", cell).casefold().split())
        for cell in set(cells)
    }
    texts = [plain[cell] for cell in cells]
    counts = collections.Counter(text for text in texts if text not in _MISSING)

    def covered(numbers: dict[str, int | float]) -> int:
        return sum(counts[text] for text in numbers)

    readings = [
        {text: number for text in counts if (number := style.read(text)) is not None}
        for style in _STYLES
    ]
    numbers = max(readings, key=covered)
    if covered(numbers) < _MOSTLY * counts.total():
        numbers = {}
    return [None if text in _MISSING else numbers.get(text, text) for text in texts]
