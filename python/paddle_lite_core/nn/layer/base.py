"""Layer, and the layers that hold other layers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from paddle_lite_core.framework import unique_name
from paddle_lite_core.framework.dtypes import DTypeLike
from paddle_lite_core.framework.initializers import Initializer
from paddle_lite_core.framework.parameters import ParamAttrLike, optional_parameter
from paddle_lite_core.framework.variable import Parameter

_WORD_START = re.compile(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])")


class Layer:
    """Owns parameters, and adds ops to the current program each time that it is called.

    A subclass makes its parameters and sublayers in `__init__`, keeps them as attributes, and
    defines `forward`.
    """

    def __init__(self, name_scope: str | None = None, dtype: DTypeLike | None = None) -> None:
        self.training = True
        self._dtype = dtype
        kind = name_scope or _WORD_START.sub("_", type(self).__name__).lower()
        self._full_name = unique_name.generate(kind)

    def forward(self, *inputs: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define forward")

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        return self.forward(*inputs, **options)

    def full_name(self) -> str:
        """The prefix of this layer's parameter names, such as `linear_0`."""
        return self._full_name

    def create_parameter(
        self,
        shape: Sequence[int],
        attr: ParamAttrLike = None,
        dtype: DTypeLike | None = None,
        is_bias: bool = False,
        default_initializer: Initializer | None = None,
    ) -> Any:
        """A new Parameter, or None if `attr` is False."""
        return optional_parameter(
            self._full_name, attr, shape, dtype or self._dtype, is_bias, default_initializer
        )

    def add_parameter(self, name: str, parameter: Parameter) -> Parameter:
        setattr(self, name, parameter)
        return parameter

    def add_sublayer(self, name: str, sublayer: Layer) -> Layer:
        setattr(self, name, sublayer)
        return sublayer

    def named_children(self) -> Iterator[tuple[str, Layer]]:
        return ((name, v) for name, v in vars(self).items() if isinstance(v, Layer))

    def children(self) -> Iterator[Layer]:
        return (child for _, child in self.named_children())

    def named_sublayers(
        self, prefix: str = "", include_self: bool = False, layers_set: set[Layer] | None = None
    ) -> Iterator[tuple[str, Layer]]:
        """Each layer below this one, once, by its dotted path."""
        seen = set() if layers_set is None else layers_set
        if self in seen:
            return
        seen.add(self)
        if include_self:
            yield prefix, self
        for name, child in self.named_children():
            yield from child.named_sublayers(_join(prefix, name), True, seen)

    def sublayers(self, include_self: bool = False) -> list[Layer]:
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Each parameter, once, by its dotted path."""
        seen = set()
        layers = self.named_sublayers(prefix, True) if include_sublayers else [(prefix, self)]
        for path, layer in layers:
            for name, value in vars(layer).items():
                if isinstance(value, Parameter) and value.name not in seen:
                    seen.add(value.name)
                    yield _join(path, name), value

    def parameters(self, include_sublayers: bool = True) -> list[Parameter]:
        return [value for _, value in self.named_parameters("", include_sublayers)]

    def apply(self, fn: Callable[[Layer], object]) -> Layer:
        """Calls `fn` on each layer below this one, and then on this one."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self) -> None:
        """Later calls add dropout and batch norm in their training form. This is the default."""
        self.apply(lambda layer: setattr(layer, "training", True))

    def eval(self) -> None:
        """Later calls add dropout and batch norm in their test form."""
        self.apply(lambda layer: setattr(layer, "training", False))


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class _Container(Layer):
    def __iter__(self) -> Iterator[Layer]:
        return self.children()

    def __len__(self) -> int:
        return len(list(self.children()))

    def __getitem__(self, index: int | slice | str) -> Any:
        if isinstance(index, str):
            return dict(self.named_children())[index]
        found = list(self.children())[index]
        return self._like(found) if isinstance(found, list) else found

    def _like(self, layers: list[Layer]) -> Layer:
        raise NotImplementedError


class Sequential(_Container):
    """Calls its layers in turn. Each is given as itself, or as a (name, layer) pair."""

    def __init__(self, *layers: Layer | tuple[str, Layer]) -> None:
        super().__init__()
        for index, item in enumerate(layers):
            name, layer = (str(index), item) if isinstance(item, Layer) else item
            self.add_sublayer(name, layer)

    def forward(self, input: Any) -> Any:
        for layer in self:
            input = layer(input)
        return input

    def _like(self, layers: list[Layer]) -> Layer:
        return Sequential(*layers)


class LayerList(_Container):
    """A list of layers, whose parameters count as its owner's."""

    def __init__(self, sublayers: Iterable[Layer] | None = None) -> None:
        super().__init__()
        self.extend(sublayers or [])

    def append(self, sublayer: Layer) -> LayerList:
        self.add_sublayer(str(len(self)), sublayer)
        return self

    def extend(self, sublayers: Iterable[Layer]) -> LayerList:
        for sublayer in sublayers:
            self.append(sublayer)
        return self

    def insert(self, index: int, sublayer: Layer) -> None:
        layers = list(self)
        layers.insert(index, sublayer)
        for place, layer in enumerate(layers):
            self.add_sublayer(str(place), layer)

    def __setitem__(self, index: int, sublayer: Layer) -> None:
        self.add_sublayer(str(range(len(self))[index]), sublayer)

    def _like(self, layers: list[Layer]) -> Layer:
        return LayerList(layers)
