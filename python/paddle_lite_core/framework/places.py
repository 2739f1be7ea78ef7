"""Devices."""

import os

from paddle_lite_core.errors import InvalidArgumentError, UnsupportedError

NO_GPU = "this build of paddle_lite_core has no GPU back end; use CPUPlace()"


class CPUPlace:
    """The host's processors."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CPUPlace)

    def __hash__(self) -> int:
        return hash(CPUPlace)

    def __repr__(self) -> str:
        return "Place(cpu)"


class CUDAPlace:
    """A GPU. This build has no back end for one, so making it is an error."""

    def __init__(self, id: int) -> None:
        raise UnsupportedError(f"CUDAPlace({id}): {NO_GPU}")


def as_place(place: CPUPlace | str | None) -> CPUPlace:
    """The place that a name such as "cpu" stands for; None is the default place."""
    if place is None or isinstance(place, CPUPlace) or place == "cpu":
        return CPUPlace()
    if isinstance(place, str) and place.startswith("gpu"):
        raise UnsupportedError(f"'{place}': {NO_GPU}")
    raise InvalidArgumentError(f"{place!r} is not a place; use CPUPlace() or 'cpu'")


def count_from_environment(variable: str, default: int) -> int:
    """The positive number that an environment variable holds, or the first of a list of them."""
    text = os.environ.get(variable, "").split(",")[0].strip()
    if not text:
        return default
    if not text.isdecimal() or int(text) < 1:
        raise InvalidArgumentError(f"{variable} must be a positive whole number, not '{text}'")
    return int(text)


def cpu_places(device_count: int | None = None) -> list[CPUPlace]:
    """One place for each replica: `device_count` of them, or else `CPU_NUM`, or else one."""
    count = count_from_environment("CPU_NUM", 1) if device_count is None else device_count
    return [CPUPlace()] * count


def cuda_places(device_ids: object = None) -> list[CUDAPlace]:
    raise UnsupportedError(f"cuda_places: {NO_GPU}")


def set_device(device: str) -> CPUPlace:
    return as_place(device)


def get_device() -> str:
    return "cpu"


def is_compiled_with_cuda() -> bool:
    return False
