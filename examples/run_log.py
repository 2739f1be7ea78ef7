"""What the examples write for VisualDL with `--logdir`. Show it with `visualdl --logdir FOLDER`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from paddle_lite_core import static


class RunLog:
    """Without a folder, it writes nothing and needs no VisualDL."""

    def __init__(self, folder: Path | None) -> None:
        self._writer: Any = None
        if folder is not None:
            try:
                from visualdl import LogWriter
            except ModuleNotFoundError as error:
                raise ValueError("--logdir needs VisualDL: pip install visualdl") from error
            self._writer = LogWriter(str(folder))

    def __enter__(self) -> "RunLog":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._writer:
            self._writer.close()

    def scalar(self, tag: str, value: float, step: int) -> None:
        if self._writer:
            self._writer.add_scalar(tag, float(value), step)

    def text(self, tag: str, text: str, step: int) -> None:
        if self._writer:
            self._writer.add_text(tag, text, step)

    def weights(self, program: static.Program, step: int) -> None:
        """A histogram of each matrix and filter."""
        for parameter in program.all_parameters() if self._writer else ():
            if len(parameter.shape) > 1:
                self._writer.add_histogram(
                    parameter.name, value_of(parameter.name), step, buckets=40
                )

    def embeddings(self, tag: str, rows: NDArray[Any], labels: Sequence[str]) -> None:
        if self._writer:
            self._writer.add_embeddings(tag, rows.tolist(), list(labels))


def value_of(name: str) -> NDArray[Any]:
    return static.global_scope().core.get_array(name)
