"""What a design takes from other files. The config keeps it, so jobs and reports need none of those files."""

import ast
import json
from pathlib import Path
from typing import Any

from pydantic import Field

from itemsplit.errors import InputError
from itemsplit.study.design import saved
from itemsplit.study.design.checked import Checked, naming, plain


class Default(Checked):
    """Of a parameter of a user's generator."""

    value: Any = None
    code: str | None = None  # instead, where only running it would tell the value

    @classmethod
    def of(cls, expression: ast.expr) -> Default:
        try:
            return cls(value=json.loads(json.dumps(plain(ast.literal_eval(expression)), allow_nan=False)))
        except ValueError, TypeError:
            return cls(code=ast.unparse(expression))


class FromFiles(Checked):
    pilots: dict[str, dict[str, Any]] = Field(default_factory=dict)  # by their short paths
    defaults: dict[str, Default] = Field(default_factory=dict)


def short_path(path: Any) -> Any:
    """A path that leads out of the config's folder is cut to its last name."""
    return Path(path).name if isinstance(path, str) and path.startswith(("/", "~", "..")) else path


class Pilots:
    """Gives the values of the saved model at a path, and collects them in `found`."""

    def __init__(self, folder: Path, kept: dict[str, dict[str, Any]], afresh: bool) -> None:
        """What the config has `kept` stands in for a file that is absent, and for any unless `afresh`."""
        self.folder, self.kept, self.afresh = folder, kept, afresh
        self.found: dict[str, dict[str, Any]] = {}
        self._seen: set[str] = set()

    def __call__(self, path: Any) -> dict[str, Any]:
        if not isinstance(path, str):
            raise InputError(f"pilot: should be the path of a saved model, not {path!r}.")
        name, file = short_path(path), self.folder / Path(path).expanduser()
        if path not in self._seen:
            self._seen.add(path)
            is_kept = name in self.kept and not (self.afresh and file.exists())
            with naming("pilot"):
                values = self.kept[name] if is_kept else saved.values_of(file)
            if self.found.setdefault(name, values) != values:
                raise InputError(f"pilot: two different models are both called {name}. Rename one.")
        return self.found[name]
