"""Turns columns into 64-bit ids, and writes a training and a held-out slot file."""

import bisect
import dataclasses
import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from paddle_lite_core.demo.cells import Values
from paddle_lite_core.demo.examples import Examples
from paddle_lite_core.errors import BadDataError

_SMALL = 32  # Columns of up to this many values share one slot.
_RANGES = 16  # That a column of more numbers than that is cut into.
_REPEATS = 4  # How often a number must occur, on average, to be worth an id of its own.
_UNIQUE = 0.9  # Text with more than this many values for each row only names the rows.


@dataclasses.dataclass
class SlotFiles:
    """Each line has `slots` slots of any number of ids, then the label."""

    slots: int
    train: Path
    train_rows: int
    held_out: Path
    held_out_clicks: NDArray[np.bool_]


def split(clicks: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The training rows and the held-out rows: a fifth of the clicks and of the others."""
    # Unlike a Generator's, this stream is the same in every version of NumPy.
    order = np.random.RandomState(0).permutation(len(clicks))
    held_out = np.zeros(len(clicks), bool)
    for kind, rows in (("a click", order[clicks[order]]), ("not a click", order[~clicks[order]])):
        if len(rows) < 5:
            raise BadDataError(f"only {len(rows)} row(s) are {kind}; the demo needs at least 5")
        held_out[rows[: len(rows) // 5]] = True
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def write(examples: Examples, folder: Path) -> SlotFiles:
    """Only the training rows decide how a column is treated."""
    train, held_out = split(examples.clicks)
    print(f"Data: {examples.description}")
    print(f"  {len(train):,} rows to train on, {len(held_out):,} held out")
    slots: list[list[list[str]]] = [[]]  # By slot, its ids, by row.
    for name, values in examples.columns.items():
        seen = [values[row] for row in train]
        ids = _encode(name, values, seen)
        if len(set(seen)) <= _SMALL:
            slots[0] += ids.values()
        else:
            slots.append(list(ids.values()))
        print(f"  {name}: {' and '.join(ids) or 'left out, as its values never or always repeat'}")
        strays = [value for value in values if isinstance(value, str)]
        if strays and any(isinstance(value, int | float) for value in values):
            print(f"    {len(strays):,} cell(s) are not numbers, such as {strays[0]!r}")
    slots = [slot for slot in slots if slot]
    if not slots:
        raise BadDataError("no column besides the label has values to learn from")

    fields = [field for slot in slots for field in ([str(len(slot))] * len(examples.clicks), *slot)]
    labels = ["1 1\n" if click else "1 0\n" for click in examples.clicks]
    lines = [" ".join(line) for line in zip(*fields, labels, strict=True)]
    files = SlotFiles(
        len(slots),
        folder / "train.slots",
        len(train),
        folder / "heldout.slots",
        examples.clicks[held_out],
    )
    folder.mkdir(parents=True, exist_ok=True)
    for path, rows in ((files.train, train), (files.held_out, held_out)):
        path.write_text("".join(lines[row] for row in rows))
    return files


def _encode(name: str, values: Values, seen: Values) -> dict[str, list[str]]:
    """The ids that a column gives each row, under a description of each kind."""
    distinct = len(set(seen))
    numbers = sorted(value for value in seen if isinstance(value, int | float))
    ids = {}
    most = len(seen) / _REPEATS if numbers else len(seen) * _UNIQUE
    if 1 < distinct <= max(most, _SMALL):
        ids[f"{distinct:,} values"] = _hashed(f"{name} is", values)
    if numbers and distinct > _SMALL:
        edges = sorted({numbers[len(numbers) * i // _RANGES] for i in range(1, _RANGES)})
        ranges: Values = [
            bisect.bisect_left(edges, value) if isinstance(value, int | float) else None
            for value in values
        ]
        ids[f"{len(edges) + 1} ranges"] = _hashed(f"{name} in", ranges)
    return ids


def _hashed(prefix: str, values: Values) -> list[str]:
    def hash_of(value: object) -> str:
        digest = hashlib.blake2b(f"{prefix} {value!r}".encode(), digest_size=8).digest()
        return str(int.from_bytes(digest, "little"))

    ids = {value: hash_of(value) for value in set(values)}
    return [ids[value] for value in values]
