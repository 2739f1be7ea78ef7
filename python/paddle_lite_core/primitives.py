"""The graph of primitives that an executor makes of a program. operators/defs describes each."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from paddle_lite_core import _core


class Value(NamedTuple):
    id: int
    name: str  # The program's variable, if it is one.
    dtype: str
    shape: list[int]  # -1 where it depends on the feeds.
    is_table: bool


class Size(NamedTuple):
    """A number; or with a `source`, the size of that axis of it, or that element."""

    number: int
    source: Value | None
    reads_data: bool


class Site(NamedTuple):
    op: str
    variable: str  # One of that op's results.
    source: str


class Node(NamedTuple):
    type: str
    inputs: list[Value]
    outputs: list[Value]
    sizes: list[Size]
    settings: dict[str, Any]  # One that is absent counts as 0.
    sites: list[Site]  # One for each member of a fused node.
    is_kernel: bool  # It does some work at every step.
    is_in_place: bool
    regions: list["Graph"]


class Graph(NamedTuple):
    inputs: list[Value]
    nodes: list[Node]
    outputs: list[Value]


class Port(NamedTuple):
    kind: str  # "data", "offsets" (the LoD of some), "state" or "nothing".
    name: str
    value: Value


class Module(NamedTuple):
    nodes: list[Node]
    inputs: list[Port]
    outputs: list[Port]


def of_program(
    engine: _core.Executor,
    program: _core.Program,
    feeds: Sequence[str],
    fetches: Sequence[str],
    optimized: bool,
) -> Module:
    """As a step runs it if `optimized`, and else before any pass."""
    text = engine.graph_as_json(program, list(feeds), list(fetches), optimized)
    module = json.loads(text.decode(errors="replace"))
    graph = _graph(module["graph"])
    inputs, outputs = (
        [Port(kind, name, value) for (kind, name), value in zip(module[side], values, strict=True)]
        for side, values in (("inputs", graph.inputs), ("outputs", graph.outputs))
    )
    return Module(graph.nodes, inputs, outputs)


def _graph(graph: dict[str, Any]) -> Graph:
    defined = [*graph["inputs"], *(value for node in graph["nodes"] for value in node["outputs"])]
    values = {value["id"]: Value(**value) for value in defined}
    nodes = [
        Node(
            node["type"],
            [values[number] for number in node["inputs"]],
            [values[value["id"]] for value in node["outputs"]],
            [Size(number, values.get(source), reads) for number, source, reads in node["sizes"]],
            node["settings"],
            [Site(*site) for site in node["sites"]],
            node["is_kernel"],
            max(node["overwrites"], default=-1) >= 0,
            [_graph(region) for region in node["regions"]],
        )
        for node in graph["nodes"]
    ]
    inputs = [values[value["id"]] for value in graph["inputs"]]
    return Graph(inputs, nodes, [values[number] for number in graph["outputs"]])
