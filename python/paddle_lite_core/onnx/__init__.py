"""Export to ONNX; see docs/inference.md."""

import os
from collections.abc import Sequence
from typing import Any

from paddle_lite_core import _core, primitives, static
from paddle_lite_core.errors import InvalidArgumentError, UnsupportedError, refuse_options
from paddle_lite_core.extras import needs_extra
from paddle_lite_core.framework.variable import Variable, names_of
from paddle_lite_core.whole_files import write_whole

__all__ = ["export", "export_saved"]

OPSET = 17


def export(
    layer: Any,
    path: str | os.PathLike[str],
    input_spec: Sequence[Any] | None = None,
    opset_version: int = OPSET,
    *,
    output_spec: Sequence[Variable | str] | None = None,
    **configs: Any,
) -> None:
    """Writes `path` + ".onnx", in test mode, with the parameters and tables of the global scope.

    `layer` is a Layer or a function, which is called on inputs like `input_spec`. Or it is a
    Program, of which `input_spec` has the feeds and `output_spec` the fetches.
    """
    refuse_options("onnx.export", **configs)
    if opset_version != OPSET:
        raise UnsupportedError(f"onnx.export: opset_version must be {OPSET}, not {opset_version}")
    if not input_spec or isinstance(layer, static.Program) != bool(output_spec):
        raise InvalidArgumentError(
            "onnx.export needs input_spec, and output_spec if and only if it is given a Program"
        )
    program = layer
    if not output_spec:
        program = static.default_main_program().clone()
        with static.program_guard(program):
            input_spec = [
                static.data(spec.name or f"x{index}", spec.shape, spec.dtype)
                for index, spec in enumerate(input_spec)
            ]
            outputs = layer(*input_spec)
        output_spec = [outputs] if isinstance(outputs, Variable) else outputs
    feeds, fetches = names_of(input_spec), names_of(output_spec)
    pruned = _core.prune_for_inference(program.desc, feeds, fetches)
    _write(pruned, feeds, fetches, static.global_scope().core, f"{os.fspath(path)}.onnx")


def export_saved(model: str | os.PathLike[str], path: str | os.PathLike[str]) -> None:
    """Converts what `static.load_inference_model` can read, and writes it to `path`."""
    scope = _core.Scope()
    _write(*_core.load_inference_model(scope, os.fsencode(model)), scope, path)


def _write(
    program: _core.Program,
    feeds: list[str],
    fetches: list[str],
    scope: _core.Scope,
    path: str | os.PathLike[str],
) -> None:
    with needs_extra("onnx", "export to ONNX"):
        from paddle_lite_core.onnx.model import convert

    engine = _core.Executor(_core.ExecutorOptions())
    module = primitives.of_program(engine, program, feeds, fetches, False)
    write_whole(path, convert(module, scope, OPSET))
