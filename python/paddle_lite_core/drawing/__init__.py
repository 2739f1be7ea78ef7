"""Pictures of a program before and after the passes; see docs/profiling.md."""

import os
import shutil
import subprocess
from collections.abc import Sequence

from paddle_lite_core import _core, primitives
from paddle_lite_core.drawing import dot, kernels
from paddle_lite_core.drawing.layers import Layers
from paddle_lite_core.errors import InvalidArgumentError, IoError, NotFoundError
from paddle_lite_core.whole_files import write_whole


def draw(
    program: _core.Program,
    engine: _core.Executor,
    path: str,
    feeds: Sequence[str] = (),
    fetches: Sequence[str] = (),
) -> None:
    """Writes an .svg or a .dot file. Feeds and fetches that are not given follow from the ops."""
    if not path.endswith((".svg", ".dot")):
        raise InvalidArgumentError(f"a picture's name must end in .svg or .dot, unlike '{path}'")
    layers = Layers(program, feeds)
    module = primitives.of_program(engine, program, layers.feeds, fetches or layers.results, True)
    after = kernels.boxes_of(layers, module)
    source = dot.write(
        {
            f"The program: {layers.op_count:,} ops": layers.boxes,
            f"After the passes: {sum(box.rows.total() for box in after):,} kernels": after,
        }
    ).encode()
    write_whole(path, _as_svg(source) if path.endswith(".svg") else source)


def _as_svg(source: bytes) -> bytes:
    if not (program := shutil.which("dot")):
        raise NotFoundError("an SVG needs Graphviz: apt-get install graphviz, or write a .dot file")
    done = subprocess.run([program, "-Tsvg"], input=source, capture_output=True)
    if done.returncode:
        raise IoError(f"Graphviz failed: {os.fsdecode(done.stderr).strip()}")
    return done.stdout
