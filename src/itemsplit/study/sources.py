"""Which source a step depends on, found by reading imports. Nothing is run."""

import ast
import hashlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import itemsplit
from itemsplit.errors import InputError, did_you_mean

PACKAGE = Path(itemsplit.__file__).parent
# A change to these cannot change a number.
_INERT = {
    PACKAGE / name for name in ("__init__.py", "errors.py", "progress.py", "atomic.py", "cli/__init__.py")
}
# Our methods import the reader, but are handed answers that need no reading.
READER = PACKAGE / "reading" / "reader.py"


def key(*parts: object) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@cache
def digest(*files: Path) -> str:
    """Of these files and all that they import, from itemsplit or from beside a user's file."""
    found, waiting = set(files), list(files)
    while waiting:
        imported = _imports(waiting.pop()) - found - _INERT
        found |= imported
        waiting += imported
    return key(sorted(map(content, found)))


@cache
def content(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def forget() -> None:
    """For an interpreter that outlives an edit."""
    for cached in digest, content, _tree, _imports:
        cached.cache_clear()


class Signature(NamedTuple):
    names: list[str]
    required: list[str]
    takes_any: bool


def signature(file: Path, function: str) -> Signature:
    """The parameters of a function that `def` makes at the top of a file."""
    defined = {node.name: node.args for node in _tree(file).body if isinstance(node, ast.FunctionDef)}
    if function not in defined:
        hint = did_you_mean(function, defined) if defined else ""
        raise InputError(f"{file} has no function {function!r}. {hint}")
    found = defined[function]
    defaults = [None] * (len(found.args) - len(found.defaults)) + found.defaults + found.kw_defaults
    names = [parameter.arg for parameter in found.args + found.kwonlyargs]
    required = [name for name, default in zip(names, defaults, strict=False) if default is None]
    return Signature(names, required, found.kwarg is not None)


@cache
def _tree(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes(), str(file))
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}.") from None
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}.") from None


@cache
def _imports(file: Path) -> frozenset[Path]:
    ours = file.is_relative_to(PACKAGE)
    candidates = []
    for module in _module_names(file):
        level = len(module) - len(module.lstrip("."))
        parts = module[level:].split(".")
        if level:
            roots = [file.parents[level - 1]]
        elif parts[0] == "itemsplit":
            roots = [PACKAGE.parent]
        else:  # a user's module may sit in a package, whose root is the folder of the named file
            roots = [] if ours else [file.parent, *(p.parent for p in file.parents if p.name == parts[0])]
        for root in roots:
            for depth in range(1, len(parts) + 1):
                path = root.joinpath(*parts[:depth])
                candidates += [path / "__init__.py", path.with_name(f"{path.name}.py")]
    return frozenset(path for path in set(candidates) if path.is_file() and not (ours and path == READER))


def _module_names(file: Path) -> Iterator[str]:
    """Everything that the file may import, also inside functions, and also as `itemsplit.fit`."""
    aliases, public = set(), set()
    for node in _statements(_tree(file)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
            aliases |= {
                alias.asname or "itemsplit" for alias in node.names if alias.name.split(".")[0] == "itemsplit"
            }
        elif isinstance(node, ast.ImportFrom):
            prefix = "." * node.level + (f"{node.module}." if node.module else "")
            yield from (prefix + alias.name for alias in node.names)
            public |= {alias.name for alias in node.names if prefix == "itemsplit."}
    for node in ast.walk(_tree(file)) if aliases else ():
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in aliases:
            public.add(node.attr)
    yield from (f"itemsplit.{home}" for name, home in itemsplit._HOMES.items() if public & {name, "*"})


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Far fewer nodes than `ast.walk` visits."""
    for name in ("body", "orelse", "handlers", "finalbody", "cases"):
        for statement in getattr(node, name, ()):
            yield statement
            yield from _statements(statement)
