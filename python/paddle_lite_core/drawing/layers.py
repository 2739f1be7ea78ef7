"""Groups a program's ops into layers, by its structure alone.

A layer starts at an op that applies a matrix, a filter or a table, or that joins two paths. What
follows on the same path is part of it. All that follows the gradients is one more box.
"""

from collections.abc import Iterator, Sequence

from paddle_lite_core import _core
from paddle_lite_core.drawing.boxes import Box, Row

_RESULT_SLOTS = ("Out", "Y", "Loss", "Output")


def _names(slots: dict[str, list[str]]) -> list[str]:
    return [name for names in slots.values() for name in names]


def _result_of(op: _core.OpSpec) -> str:
    named = [name for slot in _RESULT_SLOTS for name in op.outputs.get(slot, ())]
    return [*named, *_names(op.outputs), ""][0]


class Layers:
    def __init__(self, program: _core.Program, feeds: Sequence[str]) -> None:
        self._vars = {var.name: var for var in program.vars(0)}
        ops = [program.op(index, 0) for index in range(program.op_count(0))]
        ops = [op for op in ops if op.type not in ("feed", "fetch")]
        self.op_count = len(ops) + sum(map(program.op_count, range(1, program.block_count())))
        self.feeds = list(feeds or self._unwritten(ops))
        self.boxes: list[Box] = []
        self.update = Box("update", "update")
        self.home: dict[str, Box] = {}  # Of the op that makes each variable.
        self.results: list[str] = []  # What the model computes last.

        forward = next((i for i, op in enumerate(ops) if op.type == "gradients"), len(ops))
        fed: dict[str, Box] = {}  # The variables that depend on the feeds.
        for name in self.feeds:
            fed[name] = self._add(Box(name, "feed", self._shape_of(name)))
        placed = [self._place(op, fed) if i < forward else None for i, op in enumerate(ops)]
        # Any other op goes with the first that reads its result.
        wanted: dict[str, Box] = {}
        for index, op in reversed(list(enumerate(ops))):
            readers = (wanted[name] for name in _names(op.outputs) if name in wanted)
            box = placed[index] = placed[index] or next(readers, self.update)
            wanted |= dict.fromkeys(_names(op.inputs), box)
        for op, found in zip(ops, placed, strict=True):
            box = found or self.update
            box.rows[Row(op.type)] += 1
            self.home |= dict.fromkeys(_names(op.outputs), box)
        if self.update.rows:
            self.update.inputs = self.boxes[-1:]
            self._add(self.update)

    def _add(self, box: Box) -> Box:
        self.boxes.append(box)
        return box

    def _unwritten(self, ops: list[_core.OpSpec]) -> Iterator[str]:
        known: set[str] = set()
        for op in ops:
            for name in _names(op.outputs if op.type == "read" else op.inputs):
                var = self._vars.get(name)
                is_tensor = var and var.kind == _core.VarKind.LOD_TENSOR and not var.persistable
                if is_tensor and name not in known:
                    known.add(name)
                    yield name
            known.update(_names(op.outputs))

    def _shape_of(self, name: str) -> str:
        var = self._vars.get(name)
        return "" if var is None else str(var.shape).replace("-1", "?")

    def _place(self, op: _core.OpSpec, fed: dict[str, Box]) -> Box | None:
        inputs = _names(op.inputs)
        sources = list(dict.fromkeys(fed[name] for name in inputs if name in fed))
        if not sources:
            return None
        declared = [self._vars[name] for name in inputs if name in self._vars]
        has_weights = any(var.persistable and len(var.shape) > 1 for var in declared)
        result, box = _result_of(op), sources[0]
        if has_weights or len(sources) > 1 or box.kind == "feed":
            box = self._add(Box(result.partition(".tmp_")[0], inputs=sources))
        box.shape = self._shape_of(result)
        fed |= dict.fromkeys(_names(op.outputs), box)
        self.results = [result] if result else self.results
        return box
