"""What to say when an optional package is missing."""

import contextlib
from collections.abc import Iterator

from paddle_lite_core.errors import NotFoundError


@contextlib.contextmanager
def needs_extra(extra: str, user: str) -> Iterator[None]:
    """Turns a failed import into an error that gives the command to install `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise NotFoundError(
            f"{user} needs {error.name}: pip install 'paddle_lite_core[{extra}]'"
        ) from error
