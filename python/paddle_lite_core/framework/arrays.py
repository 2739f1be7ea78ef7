"""Turns users' values into arrays and LoD tensors that the core can read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paddle_lite_core._core import LoDTensor
from paddle_lite_core.errors import InvalidArgumentError


def dense(value: Any, name: str, wanted: np.dtype[Any] | None) -> NDArray[Any]:
    """`value` as a contiguous array, of type `wanted` if that is given.

    The extension calls this for whatever it cannot view in place.
    """
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InvalidArgumentError(
            f"'{name}' has rows of unequal length; give sequences as a LoD tensor"
        ) from error
    if wanted is not None and array.dtype != wanted:
        array = _convert(value, array, name, wanted)
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A"])


def _convert(value: Any, array: NDArray[Any], name: str, wanted: np.dtype[Any]) -> NDArray[Any]:
    if array.size == 0 or (wanted.kind == "f" and array.dtype.kind in "biuf"):
        return array.astype(wanted)
    if wanted == np.int64 and array.dtype.kind in "uf":
        # NumPy reads a list that mixes small ids with ids from 2**63 on as floats.
        items = np.asarray(value, dtype=object)
        if all(isinstance(item, int | np.integer) for item in items.flat):
            ids = [int(item) % 2**64 for item in items.flat]
            return np.array(ids, np.uint64).view(np.int64).reshape(array.shape)
    if array.dtype.kind not in "biu":
        raise InvalidArgumentError(f"'{name}' takes {wanted}, but was given {array.dtype} values")
    converted = array.astype(wanted)
    if not np.array_equal(converted, array):
        raise InvalidArgumentError(f"'{name}' takes {wanted}, which cannot hold the values given")
    return converted


def create_lod_tensor(
    data: Any, recursive_seq_lens: Sequence[Sequence[int]], place: object = None
) -> LoDTensor:
    """Groups rows into sequences of the lengths `recursive_seq_lens[0]`.

    `data` is an array of all the rows, or a list of sequences of numbers, each number a row.
    """
    if isinstance(data, list):
        lengths = [len(sequence) for sequence in data]
        if [lengths] != [list(level) for level in recursive_seq_lens]:
            raise InvalidArgumentError(
                f"the sequences have lengths {[lengths]}, not {recursive_seq_lens}"
            )
        rows = [row for sequence in data for row in sequence]
        whole = all(isinstance(row, int) for row in rows)
        data = dense(rows, "data", np.dtype(np.int64) if whole else None)
        data = data[:, None] if data.ndim == 1 else data
    tensor = LoDTensor()
    tensor.set(data, place)
    tensor.set_recursive_sequence_lengths(recursive_seq_lens)
    if not tensor.has_valid_recursive_sequence_lengths():
        raise InvalidArgumentError(
            f"the lengths cover {tensor.lod()[0][-1]} rows, but the data has shape {tensor.shape()}"
        )
    return tensor
