"""Runs a user's modules from the source that was hashed, each folder's apart from any other's."""

import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, ClassVar, cast

from itemsplit.errors import WorkError
from itemsplit.study.design import sources


class _FrozenLoader(SourceLoader):
    """It keeps no bytecode, which goes by size and second and would hide a quick edit."""

    served: ClassVar[set[CodeType]] = set()

    def __init__(self, file: Path) -> None:
        self.file = file

    def get_code(self, fullname: str) -> Any:
        self.served.add(code := cast(CodeType, super().get_code(fullname)))
        return code

    def get_filename(self, fullname: str) -> str:
        return str(self.file)

    def get_data(self, path: str) -> bytes:
        return sources.source(self.file) if Path(path) == self.file else Path(path).read_bytes()


class OwnModules(MetaPathFinder):
    """One folder's. They are in `sys.modules` only during a call, so two folders may each have a `helper`."""

    def __init__(self, folder: Path, keyed: Collection[Path]) -> None:
        self.keyed = keyed
        entries = *sys.path, sys.prefix, sys.base_prefix, str(sources.PACKAGE)
        self.libraries = [Path(entry).resolve() for entry in entries]
        self.path = [*sys.path, str(folder)]
        self.modules: dict[str, ModuleType | None] = {}
        self.problem = ""  # raised after the call, where the user's code cannot catch it
        _listen()

    @contextmanager
    def active(self) -> Iterator[None]:
        outer_path, sys.path = sys.path, self.path
        sys.modules.update({name: module for name, module in self.modules.items() if module})
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        _active.append(self)
        try:
            yield
        finally:
            _active.pop()
            sys.meta_path.remove(self)
            self.modules = {name: sys.modules.pop(name, None) for name in self.modules}
            self.path, sys.path = sys.path, outer_path
        if self.problem:
            raise WorkError(self.problem)

    def load(self, file: Path) -> ModuleType:
        """While active. The name is ours, since the file's own may be that of an installed module."""
        name = f"itemsplit_user_{sources.key(file.name)}"
        if name not in sys.modules:
            spec: Any = spec_from_file_location(name, file, loader=cast(Any, _FrozenLoader(file)))
            self.modules[name] = sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
        return sys.modules[name]

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if (spec := PathFinder.find_spec(name, path)) is None:
            return None
        if spec.origin is None:  # a folder without __init__.py
            folders = [Path(folder) for folder in spec.submodule_search_locations or ()]
            if any(file.is_relative_to(folder) for file in self.keyed for folder in folders):
                self.modules[name] = None
            return spec
        if file := self._keyed(Path(spec.origin)):
            self.modules[name], spec.loader = None, _FrozenLoader(file)
        return spec

    def _keyed(self, path: Path) -> Path | None:
        return next((each for each in (path, path.resolve()) if each in self.keyed), None)

    def notice(self, code: CodeType) -> None:
        """Of code that is about to run. `runpy` and its like read a file as it is now, from anywhere."""
        path = Path(code.co_filename).absolute()
        if code in _FrozenLoader.served or not path.is_file():
            return
        if (file := self._keyed(path)) and file.read_bytes() != sources.source(file):
            self.problem = (
                f"{file} changed while the study ran. Nothing that depends on the change was stored."
            )
        elif not file and not any(map(path.resolve().is_relative_to, self.libraries)):
            self.problem = (
                f"{path} is neither installed nor beside the function's file, so an edit to it would go "
                "unnoticed. List it under `inputs` in the config."
            )


_active: list[OwnModules] = []


@cache
def _listen() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec" and _active and isinstance(arguments[0], CodeType):
            _active[-1].notice(arguments[0])

    sys.addaudithook(hook)
