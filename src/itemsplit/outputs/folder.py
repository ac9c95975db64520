"""A folder of results, with the record of which files in it are itemsplit's."""

import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from itemsplit import atomic, interrupts
from itemsplit.errors import InputError
from itemsplit.outputs import unrecorded
from itemsplit.outputs.record import HEAD, Entry, State, state_of

RECORD = ".itemsplit.json"
FORMAT = 1

Files = Mapping[str, atomic.Content]  # by their path in the folder
OURS = (State.CURRENT, State.OUTDATED)


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        try:
            record = json.loads((self.path / RECORD).read_bytes())
            return {name: Entry(**entry) for name, entry in record["files"].items() if _is_inside(name)}
        except FileNotFoundError, NotADirectoryError:
            return {name: entry for name, entry in unrecorded.entries(self.path) if _is_inside(name)}
        except ValueError, KeyError, TypeError:  # then nothing is known to be ours
            return {}

    def state(self, name: str) -> State:
        return state_of(self.path / name, self.entries.get(name))

    def is_whole(self, name: str) -> bool:
        """Whether the file is there as itemsplit wrote it."""
        return self.state(name) in OURS

    def files_of(self, step: str) -> list[str]:
        return [name for name, entry in self.entries.items() if entry.step == step]

    @property
    def steps(self) -> set[str]:
        return {entry.step for entry in self.entries.values()} - {""}

    def is_current(self, step: str, key: str) -> bool:
        """Whether the step was done under this key, and its files are as it left them."""
        names = self.files_of(step)
        return bool(names) and all(
            self.entries[name].key == key and self.state(name) is State.CURRENT for name in names
        )

    def require_free(self, names: Iterable[str], inputs: Iterable[str | Path] = (), step: str = "") -> None:
        """Refuse, before any work, to replace a user's files; or, given a `step`, another step's."""
        names, read = list(names), {Path(path).resolve(): path for path in inputs}
        for path in (self.path / name for name in names):
            if not (nearest := next(parent for parent in path.parents if parent.exists())).is_dir():
                raise InputError(f"The results need a folder, and {nearest} is a file.")
            if path.resolve() in read:
                raise InputError(
                    f"The results would overwrite the input {read[path.resolve()]}. Choose another place."
                )
        self._refuse([name for name in names if self.state(name) in (State.EDITED, State.FOREIGN)])
        for name in names if step else ():
            if (self.path / name).exists() and self.entries[name].step not in (step, ""):
                raise InputError(f"{self.path / name} holds another result of itemsplit. Name another.")

    def publish(self, steps: Mapping[str, Files], key: str = "", withdrawn: Collection[str] = ()) -> None:
        """Write each step's files, all or none. What these steps and the `withdrawn` made before goes."""
        files = {name: atomic.as_bytes(content) for made in steps.values() for name, content in made.items()}
        self.path.mkdir(parents=True, exist_ok=True)
        with atomic.turn(self.path):
            self.__dict__.pop("entries", None)  # another job may have published since
            states = {name: self.state(name) for name in files}
            self._refuse([name for name in files if not self._may_replace(name, states[name], files[name])])

            entries = {
                name: entry
                for name, entry in self.entries.items()
                if entry.step or (self.path / name).exists()
            }
            retired = [
                name
                for name, entry in entries.items()
                if name not in files and entry.step in (*steps, *withdrawn, "")
            ]
            entries |= {name: entries[name]._replace(step="", key="") for name in retired}
            for step, made in steps.items():
                for name in made:
                    before = [(self.path / name).read_bytes()] if states[name] in OURS else []
                    checksums = list(dict.fromkeys(map(atomic.checksum, [files[name], *before])))
                    head = atomic.checksum(files[name][:HEAD])
                    entries[name] = Entry(step, checksums, key, len(files[name]), head)

            record = {"format": FORMAT, "files": {name: entries[name]._asdict() for name in sorted(entries)}}
            written: Files = {RECORD: json.dumps(record, indent=1), **files}
            with interrupts.deferred():
                atomic.write_together({self.path / name: content for name, content in written.items()})
                self.entries = entries
                for name in retired:
                    self._remove(name)
                if not self.steps and not any((self.path / name).exists() for name in entries):
                    (self.path / RECORD).unlink()

    def _may_replace(self, name: str, state: State, content: bytes) -> bool:
        if state is State.CUT_OFF:
            return content.startswith((self.path / name).read_bytes())
        return state in (State.ABSENT, *OURS)

    def _remove(self, name: str) -> None:
        if self.is_whole(name):
            (self.path / name).unlink()
            with suppress(OSError):  # a folder that is not empty stays
                for parent in Path(name).parents[:-1]:
                    (self.path / parent).rmdir()

    def _refuse(self, names: list[str]) -> None:
        if not names:
            return
        first, others = self.path / names[0], names[1:]
        why = "has been edited" if names[0] in self.entries else "was not written by itemsplit"
        more = f" The same goes for {', '.join(others[:8])}{', ...' * (len(others) > 8)}." if others else ""
        raise InputError(
            f"{first} {why}, and the results would overwrite it.{more} "
            f"Move or delete {'them' if others else 'it'}, or choose another place for the results."
        )


def _is_inside(name: str) -> bool:
    """A folder may come from anyone, and its record must not reach out of it."""
    return not Path(name).is_absolute() and ".." not in Path(name).parts
