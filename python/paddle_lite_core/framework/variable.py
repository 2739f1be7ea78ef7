"""Handles to the variables of a program."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from paddle_lite_core import _core
from paddle_lite_core.errors import NotFoundError, UnsupportedError
from paddle_lite_core.framework.descs import VarDesc
from paddle_lite_core.framework.dtypes import DType
from paddle_lite_core.framework.scope import Scope, ScopeTensor, ScopeVariable, global_scope
from paddle_lite_core.namespaces import Partial

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from paddle_lite_core.framework.block import Block
    from paddle_lite_core.framework.op import Operator
    from paddle_lite_core.nn.clip import ClipGradBase
    from paddle_lite_core.regularizer import WeightDecayRegularizer

T = TypeVar("T")


class _Declared(Generic[T]):
    """An attribute that is kept in the variable's declaration in the C++ program."""

    def __init__(self, field: str) -> None:
        self._field = field

    def __get__(self, variable: Variable, owner: type) -> T:
        value: T = getattr(variable.spec, self._field)
        return value

    def __set__(self, variable: Variable, value: T) -> None:
        spec = variable.spec
        setattr(spec, self._field, value)
        variable.block.program.desc.set_var(spec, variable.block.idx)


class Variable(Partial):
    """A value in a program. Its operators and tensor methods add ops to the current program."""

    stop_gradient = _Declared[bool]("stop_gradient")
    persistable = _Declared[bool]("persistable")
    lod_level = _Declared[int]("lod_level")
    is_parameter = _Declared[bool]("is_parameter")
    is_data = _Declared[bool]("check_feed")
    type = _Declared[_core.VarKind]("kind")

    # Makes `array * variable` call our reflected operator, once.
    __array_ufunc__ = None

    def __init__(self, block: Block, name: str) -> None:
        """Refers to a variable that `block` declares. To make one, use `Block.create_var`."""
        self.block = block
        self.name = name

    @property
    def spec(self) -> _core.VarSpec:
        """A copy of the declaration."""
        spec = self.block.program.desc.find_var(self.name, self.block.idx)
        if spec is None:
            raise NotFoundError(f"the variable '{self.name}' has been removed from its program")
        return spec

    @property
    def desc(self) -> VarDesc:
        return VarDesc(self)

    @property
    def shape(self) -> tuple[int, ...]:
        """The extents; -1 where one is not known until the program runs."""
        return tuple(self.spec.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> DType:
        return DType[self.spec.dtype]

    @property
    def grad_name(self) -> str:
        return f"{self.name}@GRAD"

    def dim(self) -> int:
        return self.ndim

    def element_size(self) -> int:
        """The bytes of one element."""
        return 1 if self.dtype is DType.bool else int(re.sub(r"\D", "", self.dtype.name)) // 8

    @property
    def op(self) -> Operator | None:
        """The last op of its block that writes it."""
        block = self.block
        ops = map(block.op_at, reversed(range(block.program.desc.op_count(block.idx))))
        return next((op for op in ops if self.name in op.output_arg_names), None)

    def item(self) -> Any:
        """The number, if this is one that comes from constants. Otherwise the variable itself."""
        from paddle_lite_core.framework.known_values import known_value

        value = known_value(self) if all(size == 1 for size in self.shape) else None
        return self if value is None else value.item()

    def get_value(self, scope: Scope | None = None) -> ScopeTensor:
        """The value of a persistable variable."""
        return ScopeVariable((scope or global_scope()).core, self.name).get_tensor()

    def set_value(self, value: ArrayLike, scope: Scope | None = None) -> None:
        """Replaces the value of a persistable variable."""
        if isinstance(value, Variable):
            raise TypeError(
                f"set_value of '{self.name}' takes an array, and '{value.name}' has no value "
                "until the program runs; give the parameter an initializer instead"
            )
        self.get_value(scope).set(value)

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        return repr(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Variable:
        raise UnsupportedError(
            f"'{self.name}' cannot be deep-copied in a static graph; build a second layer instead"
        )

    def __repr__(self) -> str:
        spec = self.spec
        role = "param" if spec.is_parameter else "persistable" if spec.persistable else "var"
        lod = f", lod_level={spec.lod_level}" if spec.lod_level else ""
        return f"{role} {self.name}: {spec.dtype}{spec.shape}{lod}"

    def __bool__(self) -> bool:
        """True, so that `if self.bias:` works. Only a constant condition can be tested yet."""
        if self.dtype is DType.bool:
            if isinstance(known := self.item(), bool):
                return known
            raise TypeError(
                f"'{self.name}' has no value until the program runs; branch with static.nn.cond"
            )
        return True

    def __hash__(self) -> int:
        return id(self)

    if TYPE_CHECKING:
        # tensor/methods.py adds these.
        def __getattr__(self, method: str) -> Any: ...
        def __getitem__(self, index: Any) -> Variable: ...
        def __setitem__(self, index: Any, value: Any) -> None: ...
        def __iter__(self) -> Iterator[Variable]: ...
        def __neg__(self) -> Variable: ...
        def __add__(self, other: Variable | float) -> Variable: ...
        def __radd__(self, other: float) -> Variable: ...
        def __sub__(self, other: Variable | float) -> Variable: ...
        def __rsub__(self, other: float) -> Variable: ...
        def __mul__(self, other: Variable | float) -> Variable: ...
        def __rmul__(self, other: float) -> Variable: ...
        def __truediv__(self, other: Variable | float) -> Variable: ...
        def __rtruediv__(self, other: float) -> Variable: ...
        def __floordiv__(self, other: Variable | float) -> Variable: ...
        def __mod__(self, other: Variable | float) -> Variable: ...
        def __pow__(self, other: Variable | float) -> Variable: ...
        def __matmul__(self, other: Variable) -> Variable: ...
        def __lt__(self, other: Variable | float) -> Variable: ...
        def __le__(self, other: Variable | float) -> Variable: ...
        def __gt__(self, other: Variable | float) -> Variable: ...
        def __ge__(self, other: Variable | float) -> Variable: ...
        def __eq__(self, other: object) -> Variable: ...  # type: ignore[override]
        def __ne__(self, other: object) -> Variable: ...  # type: ignore[override]


class Parameter(Variable):
    """A persistable variable that optimizers update."""

    def __init__(self, block: Block, name: str) -> None:
        super().__init__(block, name)
        self.optimize_attr = {"learning_rate": 1.0}
        self.regularizer: WeightDecayRegularizer | None = None
        self.need_clip = self.do_model_average = True
        self.gradient_clip_attr: ClipGradBase | None = None

    @property
    def trainable(self) -> bool:
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self.stop_gradient = not value


def names_of(variables: Variable | str | Iterable[Variable | str] | None) -> list[str]:
    """The names of none, one or several variables, each given as itself or by name."""
    if variables is None:
        return []
    if isinstance(variables, Variable | str) or not isinstance(variables, Iterable):
        variables = [variables]
    names = []
    for item in variables:
        if not isinstance(item, Variable | str):
            raise TypeError(f"expected a Variable, but got {type(item).__name__}")
        names.append(item if isinstance(item, str) else item.name)
    return names
