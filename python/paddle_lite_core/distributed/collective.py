"""Calls that every rank makes. On a Variable each adds an op; on a NumPy array it acts at once."""

import pickle
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from paddle_lite_core import _core
from paddle_lite_core.distributed.ranks import get_world_size, reach_world, world
from paddle_lite_core.errors import InvalidArgumentError, refuse_options
from paddle_lite_core.framework.builder import Call, current_block
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.tensor.creation import full
from paddle_lite_core.tensor.manipulation import split, unsqueeze
from paddle_lite_core.tensor.patterns import unstack

Value: TypeAlias = Variable | NDArray[Any]


class ReduceOp:
    """How `all_reduce` combines the ranks' values. AVG is for floats."""

    SUM = 0
    MAX = 1
    MIN = 2
    PROD = 3
    AVG = 4


_REDUCTIONS = {
    ReduceOp.SUM: ("c_allreduce_sum", _core.ReduceOp.SUM),
    ReduceOp.MAX: ("c_allreduce_max", _core.ReduceOp.MAX),
    ReduceOp.MIN: ("c_allreduce_min", _core.ReduceOp.MIN),
    ReduceOp.PROD: ("c_allreduce_prod", _core.ReduceOp.PROD),
    ReduceOp.AVG: ("c_allreduce_sum", _core.ReduceOp.SUM),
}


def _check(function: str, tensor: object, group: object, sync_op: bool) -> None:
    refuse_options(function, group=group)
    if isinstance(tensor, np.ndarray):
        refuse_options(f"{function} of an array", **{"sync_op=False": not sync_op})
    elif not isinstance(tensor, Variable):
        raise TypeError(
            f"{function} takes a Variable or a NumPy array, not {type(tensor).__name__}"
        )


def _add_op(op_type: str, x: Variable, out: str, **attrs: int) -> Variable:
    block = current_block()
    ranks = get_world_size()
    block.append_op(op_type, {"X": x}, {"Out": out}, {"ring_id": 0, "nranks": ranks, **attrs})
    if ranks > 1:
        block.program.ops_job = reach_world
    return block.var(out)


def all_reduce(
    tensor: Value, op: int = ReduceOp.SUM, group: object = None, sync_op: bool = True
) -> None:
    """Overwrites `tensor` with the ranks' values, combined by `op`."""
    _check("all_reduce", tensor, group, sync_op)
    if op not in _REDUCTIONS:
        raise InvalidArgumentError(f"all_reduce: op must be one of ReduceOp's, not {op!r}")
    dtype = np.dtype(tensor.spec.dtype if isinstance(tensor, Variable) else tensor.dtype)
    if op == ReduceOp.AVG and dtype.kind != "f":
        raise InvalidArgumentError(f"all_reduce: ReduceOp.AVG is for floats, not {dtype}")
    op_type, reduction = _REDUCTIONS[op]
    if isinstance(tensor, Variable):
        _add_op(op_type, tensor, tensor.name)
        if op == ReduceOp.AVG:
            attrs = {"scale": 1 / get_world_size()}
            current_block().append_op("scale", {"X": tensor}, {"Out": tensor}, attrs)
    else:
        total = world().all_reduce(tensor, reduction)
        tensor[...] = total / get_world_size() if op == ReduceOp.AVG else total


def broadcast(tensor: Value, src: int, group: object = None, sync_op: bool = True) -> None:
    """Overwrites `tensor` with that of rank `src`."""
    _check("broadcast", tensor, group, sync_op)
    if isinstance(tensor, Variable):
        _add_op("c_broadcast", tensor, tensor.name, root=src)
        return
    value = world().broadcast(tensor, src)
    if value.shape != tensor.shape or value.itemsize != tensor.itemsize:
        raise InvalidArgumentError(
            f"broadcast: rank {src} has sent {value.dtype} {value.shape} for an array that is "
            f"{tensor.dtype} {tensor.shape}"
        )
    tensor[...] = value


def all_gather(
    tensor_list: list[Any], tensor: Value, group: object = None, sync_op: bool = True
) -> None:
    """Fills `tensor_list` with every rank's `tensor`. Arrays may differ in shape."""
    _check("all_gather", tensor, group, sync_op)
    if not isinstance(tensor, Variable):
        tensor_list[:] = world().all_gather(tensor)
        return
    is_scalar = not tensor.shape
    rows = unsqueeze(tensor, 0) if is_scalar else tensor
    joined = _add_op("c_allgather", rows, Call("c_allgather").next_name())
    tensor_list[:] = unstack(joined) if is_scalar else split(joined, get_world_size())


def all_gather_object(object_list: list[Any], obj: object, group: object = None) -> None:
    """Appends every rank's `obj`, which travels pickled, to `object_list`."""
    refuse_options("all_gather_object", group=group)
    parts = world().all_gather(np.frombuffer(pickle.dumps(obj), np.uint8))
    object_list.extend(pickle.loads(part.tobytes()) for part in parts)


def barrier(group: object = None) -> None:
    """Waits for every rank. In a program that is still being built, it also adds a barrier op."""
    refuse_options("barrier", group=group)
    world().barrier()
    block = current_block()
    has_ops = block.program.desc.op_count(block.idx) > 0
    if get_world_size() > 1 and not block.program.has_run and has_ops:
        token = full([1], 1, "int32")
        _add_op("barrier", token, token.name)
