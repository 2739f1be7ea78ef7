"""The inputs of a program."""

from collections.abc import Sequence

from paddle_lite_core.framework.dtypes import DTypeLike
from paddle_lite_core.framework.program import default_main_program
from paddle_lite_core.framework.variable import Variable


def data(
    name: str, shape: Sequence[int | None], dtype: DTypeLike | None = None, lod_level: int = 0
) -> Variable:
    """Declares a variable that is fed at each run. A size of None or -1 may change between runs.

    With `lod_level=1` its rows are grouped into sequences.
    """
    if not isinstance(name, str) or not name:
        raise TypeError(f"the name of an input must be a non-empty str, not {name!r}")
    sizes = [None if size is None or size < 0 else size for size in shape]
    return (
        default_main_program()
        .global_block()
        .create_var(name, sizes, dtype, lod_level, stop_gradient=True, need_check_feed=True)
    )
