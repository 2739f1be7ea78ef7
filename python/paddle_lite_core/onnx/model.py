"""Turns a module of primitives into an ONNX model."""

from collections import Counter

import onnx

from paddle_lite_core import _core
from paddle_lite_core.errors import NotFoundError, UnsupportedError
from paddle_lite_core.onnx import arithmetic, images, indexing, movement
from paddle_lite_core.onnx.writer import Writer, type_code
from paddle_lite_core.primitives import Module, Port

_RULES = arithmetic.RULES | images.RULES | indexing.RULES | movement.RULES
_IR_VERSION = 8
_MOST_BYTES = 2**31 - 2**24  # Protocol Buffers' limit, less room for the nodes.


def convert(module: Module, scope: _core.Scope, opset: int) -> bytes:
    """One error lists all that has no counterpart in ONNX."""
    feeds = [port for port in module.inputs if port.kind in ("data", "offsets")]
    fetches = [port for port in module.outputs if port.kind in ("data", "offsets")]
    w = Writer(scope, {_name_of(port) for port in module.inputs + fetches})
    for port in module.inputs:
        w.names[port.value.id] = _name_of(port)
    _add_nodes(w, module)

    taken = Counter(_name_of(port) for port in module.inputs)
    outputs = []
    for port in fetches:
        name = _name_of(port)
        taken[name] += 1
        name += f"@{taken[name]}" if taken[name] > 1 else ""
        w.nodes.append(onnx.helper.make_node("Identity", [w[port.value]], [name]))
        outputs.append(_declaration(name, port, f"{name}_size"))

    needed, nodes = {output.name for output in outputs}, []
    for node in reversed(w.nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(node)
    for port in module.inputs:
        if port.name in needed and port.kind == "state":
            w.constants[port.name] = scope.get_array(port.name)
        elif port.name in needed and port.kind == "nothing":
            raise NotFoundError(f"'{port.name}' is neither fed nor computed")
    constants = {name: array for name, array in w.constants.items() if name in needed}
    if (size := sum(array.nbytes for array in constants.values())) > _MOST_BYTES:
        raise UnsupportedError(f"the weights take {size:,} bytes, and an ONNX file holds 2 GiB")
    graph = onnx.helper.make_graph(
        nodes[::-1],
        "main",
        [_declaration(_name_of(port), port, f"{_name_of(port)}_size") for port in feeds],
        outputs,
        [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    versions = {"": opset} | {node.domain: 2 for node in nodes if node.domain}
    model = onnx.helper.make_model(
        graph,
        ir_version=_IR_VERSION,
        opset_imports=[onnx.helper.make_opsetid(*entry) for entry in versions.items()],
        producer_name="paddle_lite_core",
        producer_version=_core.__version__,
    )
    serialized: bytes = model.SerializeToString()
    return serialized


def _add_nodes(w: Writer, module: Module) -> None:
    problems: dict[str, None] = {}
    for node in module.nodes:
        try:
            if node.type not in _RULES:
                raise UnsupportedError(f"the primitive {node.type}")
            made = _RULES[node.type](w, node)
        except UnsupportedError as error:
            problems[f"{node.sites[0].op}, for {error}"] = None
            made = [""] * len(node.outputs)
        names = [made] if isinstance(made, str) else made
        w.names.update(zip((value.id for value in node.outputs), names, strict=True))
    if problems:
        raise UnsupportedError(f"these ops cannot be exported to ONNX: {'; '.join(problems)}")


def _name_of(port: Port) -> str:
    return f"{port.name}@LOD" if port.kind == "offsets" else port.name


def _declaration(name: str, port: Port, open_size: str) -> onnx.ValueInfoProto:
    """Open sizes have names of their own, as nothing says which of them are equal."""
    shape = [f"{open_size}{i}" if size < 0 else size for i, size in enumerate(port.value.shape)]
    return onnx.helper.make_tensor_value_info(name, type_code(port.value.dtype), shape)
