"""Finds the line of the user's code that is being run."""

import os
import sys

from paddle_lite_core.errors import InvalidArgumentError

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def caller() -> str:
    """`file:line` of the innermost frame outside this package."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def invalid(function: str, problem: str) -> InvalidArgumentError:
    """An error about the arguments of `function`, worded like the core's."""
    source = caller()
    error = InvalidArgumentError(f"{function} ({source}): {problem}")
    error.source = source
    return error
