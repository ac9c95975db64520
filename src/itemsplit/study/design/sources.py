"""Which code a step depends on, found by reading imports. Nothing is run."""

import ast
import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_cache_path

import itemsplit
from itemsplit import atomic
from itemsplit.errors import InputError, did_you_mean

PACKAGE = Path(itemsplit.__file__).resolve().parent
# An edit to these cannot change a result. Every other module that a job imports is in its key.
INERT = {
    PACKAGE / name
    for name in (
        # They start, watch and stop the work.
        *("__init__.py", "job.py", "cli/__init__.py", "errors.py", "interrupts.py", "memory.py"),
        "progress.py",
        *("planning/__init__.py", "planning/orders.py", "study/running/supervision.py"),
        "study/running/__init__.py",
        # They say under which key bytes go where, and in what portions.
        *("atomic.py", "caches.py", "study/running/store.py", "study/running/sizes.py"),
        *(f"outputs/{name}.py" for name in ("__init__", "file", "folder", "record", "unrecorded")),
        "study/design/sources.py",
    )
}
# What these make of a config is in a stored block's key by value, so an edit to them refits nothing.
BY_VALUE = frozenset(
    PACKAGE / f"study/design/{name}.py"
    for name in ("config", "catalogue", "checks", "files", "grids", "options", "reporting", "yamlfile")
)
# With these a file can run its neighbours without an import statement.
_DYNAMIC = (b"importlib", b"__import__", b"runpy")

_read: dict[Path, bytes] = {}


def key(*parts: object) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def source(file: Path) -> bytes:
    """Read once, so that what is hashed is what runs."""
    if file not in _read:
        try:
            _read[file] = file.read_bytes()
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}.") from None
    return _read[file]


def freeze(files: Mapping[Path, bytes]) -> None:
    """A job takes a user's files as they were when the run began."""
    _read.update(files)


def forget() -> None:
    """For an interpreter that outlives an edit."""
    _read.clear()
    for cached in closure, content, signature, _imports, _files_of:
        cached.cache_clear()


@cache
def closure(file: Path, without: frozenset[Path] = frozenset()) -> frozenset[Path]:
    """A file and all that it imports, from itemsplit or from the folder of a user's file."""
    found, waiting = {file}, [file]
    while waiting:
        importer = waiting.pop()
        imported = _imports(importer, None if is_ours(importer) else file.parent) - found - INERT - without
        found |= imported
        waiting += imported
    return frozenset(found)


def digest(file: Path, without: frozenset[Path] = frozenset()) -> str:
    """Of the code in its closure. Comments, docstrings, layout and the folder's place do not count."""

    def name(member: Path) -> str:
        return "" if member == file else os.path.relpath(member, PACKAGE if is_ours(member) else file.parent)

    return key(sorted((name(member), fingerprint(member)) for member in closure(file, without)))


def is_ours(file: Path) -> bool:
    return file.is_relative_to(PACKAGE)


def fingerprint(file: Path) -> str:
    """Of a module's own code, or of any other file's bytes."""
    return _module(source(file), file).code if file.suffix == ".py" else content(file)


@cache
def content(file: Path) -> str:
    if file.suffix == ".py":
        return hashlib.sha256(source(file)).hexdigest()
    return _hash_on_disk(file)


def is_still(file: Path, its_content: str, its_fingerprint: str) -> bool:
    """Whether the file on disk is as it was, but for comments."""
    if _hash_on_disk(file) == its_content:
        return True
    return file.suffix == ".py" and _module(file.read_bytes(), file).code == its_fingerprint


def _hash_on_disk(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


class _Module(NamedTuple):
    code: str  # a hash
    imports: list[str]


@cache
def _module(text: bytes, file: Path) -> _Module:
    """Ours are kept in the user's cache, since to parse them all would take most of a second in every run."""
    causes = b"\0".join([text, source(Path(__file__)), source(PACKAGE / "__init__.py")])
    kept = user_cache_path("itemsplit") / "modules" / hashlib.sha256(causes).hexdigest()
    with suppress(OSError):
        checksum, _, stored = kept.read_bytes().partition(b" ")
        if checksum == atomic.checksum(stored).encode():  # an altered list of imports would hide an edit
            return _Module(*json.loads(stored))
    tree = _tree(text, file)
    found = _Module(_code(tree), list(_module_names(tree)))
    if is_ours(file):
        stored = json.dumps(found).encode()
        with suppress(OSError):
            atomic.write(kept, atomic.checksum(stored).encode() + b" " + stored)
    return found


def _code(tree: ast.Module) -> str:
    """`ast.dump` would do, but it keeps docstrings and differs between versions of Python."""
    words: list[str] = []

    def spell(node: Any) -> None:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return
        if isinstance(node, ast.Constant) or not isinstance(node, ast.AST):
            words.append(ascii(getattr(node, "value", node)))
            return
        words.append(type(node).__name__)
        for field in node._fields:
            if field != "ctx" and (value := getattr(node, field, None)) not in (None, []):
                words.append(field)
                for child in value if isinstance(value, list) else [value]:
                    spell(child)
        words.append(")")

    for statement in tree.body:
        spell(statement)
    return hashlib.sha256(" ".join(words).encode()).hexdigest()


class Signature(NamedTuple):
    names: list[str]
    required: list[str]
    takes_any: bool
    defaults: dict[str, ast.expr]  # a constant of the file stands as its value


@cache
def signature(file: Path, function: str) -> Signature:
    """The parameters of a function that `def` makes at the top of a file."""
    statements = _tree(source(file), file).body
    defined = {node.name: node.args for node in statements if isinstance(node, ast.FunctionDef)}
    if function not in defined:
        hint = did_you_mean(function, defined) if defined else ""
        raise InputError(f"{file} has no function {function!r}. {hint}")
    found = defined[function]
    defaults = [None] * (len(found.args) - len(found.defaults)) + found.defaults + found.kw_defaults
    names = [parameter.arg for parameter in found.args + found.kwonlyargs]
    required = [name for name, default in zip(names, defaults, strict=False) if default is None]
    constants = _constants(statements)
    given = {
        name: constants.get(default.id, default) if isinstance(default, ast.Name) else default
        for name, default in zip(names, defaults, strict=False)
        if default is not None
    }
    return Signature(names, required, found.kwarg is not None, given)


def _constants(statements: list[ast.stmt]) -> dict[str, ast.expr]:
    """The names that are bound once only, by an assignment at the top of the file."""
    outside = (node for node in statements if not isinstance(node, ast.FunctionDef | ast.ClassDef))
    names = (node for statement in outside for node in ast.walk(statement) if isinstance(node, ast.Name))
    bound = Counter(name.id for name in names if isinstance(name.ctx, ast.Store))
    return {
        target.id: node.value
        for node in statements
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
        if isinstance(target, ast.Name) and bound[target.id] == 1
    }


@cache
def _tree(text: bytes, file: Path) -> ast.Module:
    try:
        return ast.parse(text, str(file))
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}.") from None


@cache
def _imports(file: Path, folder: Path | None) -> frozenset[Path]:
    """`folder` is where a user's modules are looked for."""
    candidates = set()
    for module in _module(source(file), file).imports:
        level = len(module) - len(module.lstrip("."))
        parts = module[level:].split(".")
        root = file.parents[level - 1] if level else PACKAGE.parent if parts[0] == "itemsplit" else folder
        for depth in range(1, len(parts) + 1) if root else ():
            candidates |= _files_of(root, *parts[:depth])
    if folder and any(word in source(file) for word in _DYNAMIC):
        candidates |= {path for path in file.parent.glob("*.py") if path.is_file() and _is_python(path)}
    return frozenset(candidates)


@cache
def _files_of(root: Path, *parts: str) -> set[Path]:
    path = root.joinpath(*parts)
    return set(filter(Path.is_file, [path / "__init__.py", path.with_name(f"{path.name}.py")]))


def _is_python(file: Path) -> bool:
    try:
        _tree(source(file), file)
    except InputError:
        return False
    return True


def _module_names(tree: ast.Module) -> Iterator[str]:
    """Everything that a file may import, also inside functions, and also as `itemsplit.fit`."""
    aliases, public = set(), set()
    for node in _statements([tree]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
            aliases |= {
                alias.asname or "itemsplit" for alias in node.names if alias.name.split(".")[0] == "itemsplit"
            }
        elif isinstance(node, ast.ImportFrom):
            prefix = "." * node.level + (f"{node.module}." if node.module else "")
            yield from (prefix + alias.name for alias in node.names)
            public |= {alias.name for alias in node.names if prefix == "itemsplit."}
    for parent in ast.walk(tree) if aliases else ():
        if any(isinstance(child, ast.Name) and child.id in aliases for child in ast.iter_child_nodes(parent)):
            public.add(parent.attr if isinstance(parent, ast.Attribute) else "*")  # as in getattr
    for node in _tree(source(PACKAGE / "__init__.py"), PACKAGE / "__init__.py").body:
        if isinstance(node, ast.ImportFrom) and public & {"*", *(alias.name for alias in node.names)}:
            yield str(node.module)


def _statements(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Far fewer nodes than `ast.walk` visits."""
    for node in nodes:
        yield node
        for name in ("body", "orelse", "handlers", "finalbody", "cases"):
            yield from _statements(getattr(node, name, ()))
