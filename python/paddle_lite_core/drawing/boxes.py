"""The boxes of a picture, and the ways in which those that are alike are drawn only once."""

import dataclasses
import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Literal, NamedTuple

Kind = Literal["feed", "layer", "communication", "update"]
Mark = Literal["", "fused lookup", "in place", "communication"]


class Row(NamedTuple):
    text: str
    mark: Mark = ""


@dataclasses.dataclass(eq=False)
class Box:
    title: str
    kind: Kind = "layer"
    shape: str = ""  # Of its result.
    rows: Counter[Row] = dataclasses.field(default_factory=Counter)
    inputs: list["Box"] = dataclasses.field(default_factory=list)  # All come before it.
    copies: int = 1  # Side by side.

    def content(self) -> Hashable:
        return self.kind, self.shape, self.copies, frozenset(self.rows.items())

    def read(self, other: "Box") -> None:
        if other is not self and other not in self.inputs:
            self.inputs.append(other)


class Block(NamedTuple):
    boxes: list[Box]
    repeats: int  # One after the other.


def merge_parallel(boxes: list[Box]) -> list[Box]:
    """Boxes that are alike and have the same readers become one, as a model's slots do."""
    kinds: dict[Hashable, int] = {}
    kind_of: dict[Box, int] = {}  # Equal for boxes that are alike all the way up.
    for box in boxes:
        key = box.content(), *(kind_of[source] for source in box.inputs)
        kind_of[box] = kinds.setdefault(key, len(kinds))
    readers: dict[Box, set[Box]] = defaultdict(set)
    twins: dict[Hashable, Box] = {}
    merged: dict[Box, Box] = {}
    for box in reversed(boxes):
        merged[box] = twins.setdefault((kind_of[box], frozenset(readers[box])), box)
        for source in box.inputs:
            readers[source].add(merged[box])
    drawn: dict[Box, Box] = {}
    for box in boxes:
        first = drawn.setdefault(merged[box], dataclasses.replace(box, inputs=[], copies=0))
        first.copies += 1
        for source in box.inputs:
            first.read(drawn[merged[source]])
    return [drawn[box] for box in boxes if merged[box] is box]


def fold_repeats(boxes: list[Box]) -> list[Block]:
    """Cuts the picture below each box that all paths cross, and joins equal parts in a row."""
    place = {box: index for index, box in enumerate(boxes)}
    last_reader = {source: place[box] for box in boxes for source in box.inputs}
    parts: list[list[Box]] = [[]]
    reach = 0
    for index, box in enumerate(boxes):
        parts[-1].append(box)
        if reach <= index:
            parts.append([])
        if box.kind != "feed":  # A label may be read only at the end.
            reach = max(reach, last_reader.get(box, 0))

    def pattern(part: list[Box]) -> Hashable:
        return tuple((b.content(), *sorted(place[b] - place[s] for s in b.inputs)) for b in part)

    blocks, stand_ins = [], {}
    for _, group in itertools.groupby(filter(None, parts), pattern):
        equal = list(group)
        stand_ins[equal[-1][-1]] = equal[0][-1]
        blocks.append(Block(equal[0], len(equal)))
    for block in blocks:
        for box in block.boxes:
            box.inputs = [stand_ins.get(source, source) for source in box.inputs]
    return blocks
