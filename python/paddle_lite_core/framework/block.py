"""A view of a program's block. The C++ program holds the data."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from paddle_lite_core import _core
from paddle_lite_core.errors import NotFoundError
from paddle_lite_core.framework import op_scope
from paddle_lite_core.framework.dtypes import DType, DTypeLike, as_dtype
from paddle_lite_core.framework.op import Operator
from paddle_lite_core.framework.source import caller
from paddle_lite_core.framework.variable import Parameter, Variable, names_of
from paddle_lite_core.namespaces import PACKAGE, Partial

if TYPE_CHECKING:
    from paddle_lite_core.framework.program import Program

__all__ = ["Block", "Operator", "Slots"]

Slots: TypeAlias = Mapping[str, Variable | str | Sequence[Variable | str] | None]


class Block(Partial):
    """A list of ops, and the variables that it declares."""

    def __init__(self, program: Program, idx: int) -> None:
        importlib.import_module(f"{PACKAGE}.tensor")  # It gives variables their operators.
        self.program = program
        self.idx = idx
        self._handles: dict[str, Variable] = {}

    @property
    def parent_idx(self) -> int:
        return self.program.desc.parent_of(self.idx)

    @property
    def desc(self) -> Block:
        """What `op.desc.infer_shape` takes."""
        return self

    @property
    def vars(self) -> dict[str, Variable]:
        """This block's own variables, in order of declaration."""
        return {spec.name: self._handle(spec) for spec in self.program.desc.vars(self.idx)}

    @property
    def ops(self) -> list[Operator]:
        return [self.op_at(i) for i in range(self.program.desc.op_count(self.idx))]

    def op_at(self, index: int) -> Operator:
        """`ops[index]`, without making the list."""
        return Operator(self, self.program.desc.op(index, self.idx), index)

    def has_var(self, name: str) -> bool:
        """Whether this block itself declares `name`."""
        return name in self._handles or self.program.desc.owner_of(name, self.idx) == self.idx

    def var(self, name: str) -> Variable:
        """The variable that `name` means here: this block's, or an enclosing block's."""
        spec = self.program.desc.find_var(name, self.idx)
        if spec is None:
            raise NotFoundError(f"the program has no variable '{name}'")
        if self.has_var(name):
            return self._handle(spec)
        return self.program.block(self.parent_idx).var(name)

    def all_parameters(self) -> list[Parameter]:
        return [variable for variable in self.vars.values() if isinstance(variable, Parameter)]

    def iter_parameters(self) -> Iterator[Parameter]:
        return iter(self.all_parameters())

    def create_var(
        self,
        name: str | None = None,
        shape: Sequence[int | None] | None = None,
        dtype: DTypeLike | None = None,
        lod_level: int | None = None,
        type: _core.VarKind = _core.VarKind.LOD_TENSOR,
        persistable: bool = False,
        stop_gradient: bool = False,
        need_check_feed: bool = False,
        is_parameter: bool = False,
        is_data: bool = False,
    ) -> Variable:
        """Declares a variable, in place of any that has the same name in this block.

        Given no shape and no dtype, a variable of that name and type keeps its own.
        """
        if name and shape is None and dtype is None and self.has_var(name):
            existing = self.var(name)
            if existing.type == type:
                existing.persistable = existing.persistable or persistable
                return existing
        spec = _core.VarSpec()
        spec.name = name or self.program.anonymous_name()
        spec.kind = type
        spec.shape = [-1 if size is None else size for size in (() if shape is None else shape)]
        spec.dtype = as_dtype(dtype).name
        spec.lod_level = lod_level or 0
        spec.persistable = persistable
        spec.stop_gradient = stop_gradient
        spec.check_feed = need_check_feed or is_data
        spec.is_parameter = is_parameter
        self.program.desc.set_var(spec, self.idx)
        return self._handle(spec)

    def append_op(
        self,
        type: str,
        inputs: Slots | None = None,
        outputs: Slots | None = None,
        attrs: Mapping[str, Any] | None = None,
    ) -> Operator:
        """Checks an op, infers its outputs' shapes and types, and adds it.

        Slots and attributes that are None are left out. Numbers are stored in 32 bits where they
        fit; an int64 or float64 array, 0-d or 1-d, is stored in 64.
        """
        return self._insert_op(self.program.desc.op_count(self.idx), type, inputs, outputs, attrs)

    @staticmethod
    def attributes(attrs: Mapping[str, Any] | None) -> dict[str, Any]:
        """`attrs` as the C++ program takes them."""
        return {key: _attribute(value) for key, value in (attrs or {}).items() if value is not None}

    # These have Paddle's names, by which scripts call them. Edits take effect at the next run.

    def _insert_op(
        self,
        index: int,
        type: str,
        inputs: Slots | None = None,
        outputs: Slots | None = None,
        attrs: Mapping[str, Any] | None = None,
    ) -> Operator:
        values = self.attributes(attrs)
        if scope := op_scope.current():
            values["op_namescope"] = scope
        if role := op_scope.role():
            values.setdefault("op_role", role)
        spec = _core.OpSpec(type, _slot_names(inputs), _slot_names(outputs), values, caller())
        self.program.desc.insert_op(index, spec, self.idx)
        return Operator(self, spec, index)

    def _prepend_op(self, *args: Any, **kwargs: Any) -> Operator:
        return self._insert_op(0, *args, **kwargs)

    def _remove_op(self, index: int, sync: bool = True) -> None:
        self.program.desc.remove_op(index, self.idx)

    def _remove_var(self, name: str, sync: bool = True) -> None:
        self.program.desc.remove_var(name, self.idx)
        self._handles.pop(name, None)

    def _rename_var(self, name: str, new_name: str) -> Variable:
        """Renames one of this block's variables, in every op that means it. No value moves."""
        if not self.has_var(name):
            raise NotFoundError(f"block {self.idx} has no variable '{name}' to rename")
        variable = self.var(name)
        if new_name == name:
            return variable
        users = [
            block
            for block in self.program.blocks[::-1]
            if block._find_var_recursive(name) is variable
        ]
        spec = variable.spec
        spec.name = new_name
        self.program.desc.set_var(spec, self.idx)
        for block in users:
            for op in block.ops:
                op._rename(name, new_name)
        self._remove_var(name)
        variable.name, self._handles[new_name] = new_name, variable
        return variable

    def _clone_variable(self, var: Variable, force_persistable: bool = True) -> Variable:
        """Declares here a variable of another block or program."""
        spec = var.spec
        spec.persistable = spec.persistable or force_persistable
        self.program.desc.set_var(spec, self.idx)
        return self._handle(spec)

    def _find_var_recursive(self, name: str) -> Variable | None:
        return self.var(name) if self.program.desc.find_var(name, self.idx) else None

    _var_recursive = var

    def _sync_with_cpp(self) -> None:
        """Does nothing: the C++ program is the only copy."""

    def _handle(self, spec: _core.VarSpec) -> Variable:
        kind = Parameter if spec.is_parameter else Variable
        if not isinstance(self._handles.get(spec.name), kind):
            self._handles[spec.name] = kind(self, spec.name)
        return self._handles[spec.name]

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        return repr(self)

    def __repr__(self) -> str:
        lines = [f"    {item!r}" for item in (*self.vars.values(), *self.ops)]
        return "\n".join([f"block {self.idx} {{", *lines, "}"])


def _slot_names(slots: Slots | None) -> dict[str, list[str]]:
    return {slot: names_of(value) for slot, value in (slots or {}).items() if value is not None}


def _attribute(value: Any) -> Any:
    if isinstance(value, DType):
        return value.value
    if isinstance(value, Block):
        return _core.BlockRef(value.idx)
    if isinstance(value, Variable):
        return _core.VarRefs([value.name], False)
    return value
