"""What every module of this package does about a name that it does not have yet.

1. A public submodule is imported on first use, so `paddle.fluid` costs nothing until then.
2. So is a name that the module lists in `_LAZY`, a dict from names to the modules that define them.
   `module:Class` is a class that has the name. Other names in `__all__` are in the module `_REST`.
3. Paddle's inner modules lead to the public ones that hold their names; see `inner_modules.py`.
4. Anything else is an error that names the API and says what this package is.

Type checkers learn of lazy names from imports under `if TYPE_CHECKING:`.
"""

import importlib
import importlib.machinery
import opcode
import sys
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, Any

PACKAGE = __name__.partition(".")[0]


def lacks(name: str) -> str:
    """Says that there is no `name`, a full name under this package or under `paddle`."""
    return _lacks(f"paddle.{name.partition('.')[2]}")


def _lacks(api: str) -> str:
    return (
        f"{api} is not available: {PACKAGE} is a static-graph core, "
        "and has only the part of PaddlePaddle's API that its docs/api.md lists"
    )


class Partial:
    """A class that has only part of the members of Paddle's. It says so of any other."""

    if not TYPE_CHECKING:  # Type checkers would take every name for a member.

        def __getattr__(self, name):
            owner = type(self)
            if name.startswith("__") or hasattr(owner, name):
                return object.__getattribute__(self, name)
            raise AttributeError(_lacks(f"{owner.__name__}.{name}"))


class _Namespace(ModuleType):
    def __getattr__(self, name: str) -> Any:
        full_name = f"{self.__name__}.{name}"
        if home := vars(self).get("_LAZY", {}).get(name):
            return self._load(name, home)
        if name == "__path__":  # So that `import paddle.utils.unique_name` gets to our finder.
            return []
        if name.startswith("__"):
            raise AttributeError(f"module '{self.__name__}' has no attribute '{name}'")
        if full_name in sys.modules:  # It is in the middle of its own import.
            return sys.modules[full_name]
        if _is_submodule(self, name):
            return importlib.import_module(full_name)
        if "_REST" in vars(self) and name in self.__all__:
            return self._load(name, self._REST)
        if (found := _by_inner_path(self, name)) is not None:
            return found
        if _is_importing_from(sys._getframe().f_back):
            # Python would replace an AttributeError, and its message, with an ImportError.
            raise ImportError(lacks(full_name), name=self.__name__)
        raise AttributeError(lacks(full_name))

    def _load(self, name: str, home: str) -> Any:
        module, _, inner = home.partition(":")
        holder = importlib.import_module(module)
        value = getattr(getattr(holder, inner) if inner else holder, name)
        setattr(self, name, value)
        return value

    def __setattr__(self, name: str, value: object) -> None:
        """The import system calls this with each submodule that it has loaded."""
        _adopt_child(self, name, value)
        is_child = isinstance(value, ModuleType) and value.__name__ == f"{self.__name__}.{name}"
        is_taken = callable(vars(self).get(name)) or name in vars(self).get("_LAZY", ())
        if not (is_child and is_taken):  # A function keeps a name that its module has too.
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *vars(self).get("__all__", ())})


def adopt(module: ModuleType) -> None:
    """Gives this behaviour to `module` and to its submodules, present and future."""
    module.__class__ = _Namespace
    for name, value in list(vars(module).items()):
        _adopt_child(module, name, value)


def _adopt_child(parent: ModuleType, name: str, value: object) -> None:
    if type(value) is ModuleType and value.__name__ == f"{parent.__name__}.{name}":
        adopt(value)


def _is_submodule(package: ModuleType, name: str) -> bool:
    if "__path__" not in vars(package) or not name.isidentifier():
        return False
    spec = importlib.machinery.PathFinder.find_spec(name, package.__path__)
    return spec is not None and spec.loader is not None


def _by_inner_path(module: ModuleType, name: str) -> Any:
    paths = importlib.import_module(f"{PACKAGE}.inner_modules")
    return paths.find(module.__name__.partition(".")[2], name)


def _is_importing_from(frame: FrameType | None) -> bool:
    return frame is not None and frame.f_code.co_code[frame.f_lasti] == opcode.opmap["IMPORT_FROM"]
