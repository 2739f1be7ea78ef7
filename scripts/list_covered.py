"""Rewrites docs/api.md, the reference of all that is covered, from the code.

Python names come from each module's `__all__`, starting at the package; op types from the tables
of lowering rules. There is one name to a line, so that changes merge.
"""

import enum
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import paddle_lite_core

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/api.md"
_OPENING = """# API reference

<!-- scripts/list_covered.py writes this page. -->

Every Python name and [op type](#op-types) that is covered, with its arguments and the start of its
docstring; `help` gives the rest. `paddle` stands for `paddle_lite_core`. The reference for C++ is
[its headers](cpp.md).
"""

Section = tuple[str, list[str]]


def _own_names(module: ModuleType) -> list[str]:
    """`__all__`, or else the public functions and classes that the module defines."""
    if hasattr(module, "__all__"):
        return list(module.__all__)
    return [
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", "") == module.__name__
    ]


def _arguments(value: object) -> str:
    """Without their types. A default that is not plain is left as dots."""
    if not callable(value) or (isinstance(value, type) and issubclass(value, enum.Enum)):
        return ""
    if options := getattr(value, "_options", None):  # A layer that hands them to a function.
        return f"({', '.join(options)})"
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:  # The extension's.
        return ""
    plain = [
        one.replace(
            annotation=one.empty,
            default=one.default
            if one.default is one.empty or isinstance(one.default, int | float | str | tuple | None)
            else ...,
        )
        for one in parameters
    ]
    return str(inspect.Signature(plain)).replace("=Ellipsis", "=...")


def _summary(value: object) -> str:
    is_ours = getattr(value, "__module__", "").startswith("paddle_lite_core")
    text = (value.__doc__ or "") if is_ours and callable(value) else ""
    return " ".join(text.partition("\n\n")[0].split())


def _entry(name: str, value: object) -> str:
    summary = _summary(value)
    line = f"- `{name}{_arguments(value)}`{summary and f': {summary}'}"
    members = vars(value) if isinstance(value, type) and not name.endswith("Variable") else {}
    methods = [
        f"`{key}`"
        for key, member in members.items()
        if inspect.isfunction(member) and not key.startswith("_") and key != "forward"
    ]
    return f"{line} Methods: {', '.join(methods)}." if methods and name != "Tensor" else line


def _modules(module: ModuleType, path: str, inside: tuple[ModuleType, ...]) -> Iterator[Section]:
    members = {name: getattr(module, name) for name in sorted(_own_names(module))}
    children = {name: value for name, value in members.items() if isinstance(value, ModuleType)}
    yield f"`{path}`", [_entry(n, v) for n, v in members.items() if n not in children]
    for name, child in children.items():
        if child not in inside:
            yield from _modules(child, f"{path}.{name}", (*inside, child))


def _variable_members() -> list[str]:
    variable = paddle_lite_core.static.Variable
    return [
        name
        for name, value in vars(variable).items()
        if not name.startswith("_") or (name.endswith("__") and callable(value))
        if name not in ("__init__", "__repr__", "__hash__", "__bool__", "__annotate_func__")
    ]


def _op_types() -> list[str]:
    sources = "".join(path.read_text() for path in (ROOT / "operators/paddle").rglob("*.cc"))
    tables = re.findall(r"RuleEntry \w+\[\] = \{(.*?)\};\n", sources, re.DOTALL)
    return re.findall(r'\{"(\w+)",', "".join(tables))


def _listed(names: list[str]) -> list[str]:
    return [f"`{name}`" for name in sorted(set(names))]


def covered() -> str:
    sections = [
        *_modules(paddle_lite_core, "paddle", (paddle_lite_core,)),
        ("Members of a `Variable`", _listed(_variable_members())),
        ("Op types", _listed(_op_types())),
    ]
    return _OPENING + "".join(
        f"\n## {title}\n\n" + "".join(f"{line}\n" for line in lines)
        for title, lines in sections
        if lines
    )


if __name__ == "__main__":
    PAGE.write_text(covered())
