"""Collects the nodes and constants of an ONNX graph."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray

from paddle_lite_core import _core
from paddle_lite_core.errors import UnsupportedError
from paddle_lite_core.primitives import Node, Size, Value

TO_THE_END = 2**63 - 1


def type_code(dtype: str) -> int:
    if dtype == "bfloat16":
        raise UnsupportedError("bfloat16")
    return int(onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


class Writer:
    """ONNX's values go by name. Indexing gives that of one of our values."""

    def __init__(self, scope: _core.Scope, reserved: set[str]) -> None:
        self.scope = scope
        self.names: dict[int, str] = {}
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, NDArray[Any]] = {}
        self._reserved = reserved
        self._count = 0
        self._made: dict[Any, Any] = {}
        self._transposes: dict[str, tuple[str, list[int]]] = {}

    def __getitem__(self, value: Value) -> str:
        return self.names[value.id]

    def once(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def _new_name(self, stem: str) -> str:
        self._count += 1
        name = f"{stem}_{self._count}"
        return self._new_name(stem) if name in self._reserved else name

    def results(self, count: int, op: str, *inputs: str, **attributes: Any) -> list[str]:
        outputs = [self._new_name(op) for _ in range(count)]
        self.nodes.append(onnx.helper.make_node(op, inputs, outputs, outputs[0], **attributes))
        return outputs

    def op(self, op: str, *inputs: str, **attributes: Any) -> str:
        return self.results(1, op, *inputs, **attributes)[0]

    def constant(self, elements: ArrayLike, dtype: str = "int64") -> str:
        name = self._new_name("constant")
        self.constants[name] = np.asarray(elements, dtype)
        return name

    def cast(self, x: str, dtype: str) -> str:
        return self.op("Cast", x, to=type_code(dtype))

    def index(self, value: Value) -> str:
        return self[value] if value.dtype == "int64" else self.cast(self[value], "int64")

    def reshape(self, x: str, sizes: Sequence[Size]) -> str:
        return self.op("Reshape", x, self.vector(sizes), allowzero=1)

    def unsqueeze(self, x: str, *axes: int) -> str:
        return self.op("Unsqueeze", x, self.constant(axes)) if axes else x

    def transpose(self, x: str, order: list[int]) -> str:
        """Two in a row become one, so images stay in ONNX's layout between convolutions."""
        x, before = self._transposes.get(x, (x, sorted(order)))
        order = [before[axis] for axis in order]
        if order == sorted(order):
            return x
        result = self.op("Transpose", x, perm=order)
        self._transposes[result] = x, order
        return result

    def size(self, size: Size) -> str:
        """As a vector of one element."""
        number, source = size.number, size.source
        if source is None:
            return self.constant([number])
        if not size.reads_data:
            return self.op("Shape", self[source], start=number, end=number + 1)
        elements = self.op("Reshape", self.index(source), self.constant([-1]))
        return self.op("Gather", elements, self.constant([number]))

    def vector(self, sizes: Sequence[Size]) -> str:
        if all(size.source is None for size in sizes):
            return self.constant([size.number for size in sizes])
        return self.op("Concat", *map(self.size, sizes), axis=0)

    def positions(self, count: str) -> str:
        """0, 1, ... for a vector of one element."""
        return self.op("Range", self.constant(0), self.op("Squeeze", count), self.constant(1))


# Gives the name of each output, or of the only one. It raises UnsupportedError with what it lacks.
Rule: TypeAlias = Callable[[Writer, Node], str | list[str]]
