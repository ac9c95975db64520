"""A calibration as a file: versioned JSON, with a checksum. docs/reference.md lists its keys.

Only what the records here name is written. The reader's notes and a fit's warnings are not among that, since
they can quote a person's id or answer.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from itemsplit import __version__
from itemsplit.data import codebook_file
from itemsplit.data.entry import Entry
from itemsplit.data.sampling import Sampling
from itemsplit.errors import InputError
from itemsplit.model.calibration import Calibration
from itemsplit.model.estimates import Estimate
from itemsplit.model.families import family_named
from itemsplit.model.model import KnownItem, Model
from itemsplit.model.parameters import Parameter
from itemsplit.model.structure import Slot, Structure
from itemsplit.model.traits import normal_trait
from itemsplit.model.treatments import Treatment, Varies
from itemsplit.outputs.file import OutputFile

FORMAT = "itemsplit model"
FORMAT_VERSION = 2  # the first lacks `sampling`
_START = 200  # bytes within which a file that was cut off still shows what it was


class _Treatment(BaseModel):
    slope: Literal["never", "by_wave", "by_previous"]
    intercepts: Literal["never", "by_wave", "by_previous"]
    shift: bool
    paired: bool
    penalised: bool
    stable: bool
    joint: bool
    offset: bool
    by_group: int | None


class _Entry(BaseModel):
    """An element of x. The name is for whoever reads the file."""

    name: str
    parameter: Parameter
    value: float


class _Reported(BaseModel):
    name: str
    parameter: Parameter
    value: Estimate


class _Content(BaseModel):
    family: str
    trait: Literal["free", "markov", "level", "growth"]
    sampled: bool
    shared_covariance: bool
    covariates: tuple[str, ...]
    explained_sds: tuple[float, ...]
    entry: Entry | None
    fixed_items: tuple[KnownItem, ...]
    flags: tuple[str, ...]
    n_persons: int
    sampling: Sampling | None = None
    codebook: dict[str, Any]
    treatments: list[_Treatment]
    population: list[_Reported]
    parameters: list[_Entry]
    slots: list[Slot]
    unidentified: list[int]
    runaways: list[int]
    integration: dict[str, float]
    standard_errors: str | None
    df: float | None
    covariance: list[list[float]] | None  # the lower triangle, row by row


def save(calibration: Calibration, path: str | os.PathLike[str]) -> None:
    OutputFile(path, "model").write(to_json(calibration))


def to_json(calibration: Calibration) -> str:
    model, covariance = calibration.model, calibration.covariance
    if not np.isfinite(calibration.x).all():
        raise InputError("The fit has estimates that are not numbers, so there is no model to save.")
    has_covariance = covariance is not None and np.isfinite(covariance).all()
    content = {
        "family": model.family.name,
        "trait": model.trait.structure,
        "sampled": model.trait.sampled,
        "shared_covariance": model.trait.shared,
        "covariates": model.trait.covariates,
        "explained_sds": calibration.explained_sds,
        "entry": _fields(model.entry),
        "fixed_items": list(map(_fields, model.known)),
        "flags": calibration.flags,
        "n_persons": calibration.n_persons,
        "sampling": _fields(calibration.sampling),
        "codebook": calibration.codebook.to_dict(),
        "treatments": [
            how._asdict() | {"slope": how.slope.name.lower(), "intercepts": how.intercepts.name.lower()}
            for how in model.treatments
        ],
        "population": [_named(p, value._asdict()) for p, value in calibration.reported.items()],
        "parameters": list(
            map(_named, calibration.structure.parameters, calibration.x.tolist(), strict=True)
        ),
        "slots": list(map(_fields, calibration.structure.slots)),
        "unidentified": sorted(calibration.unidentified),
        "runaways": sorted(calibration.runaways),
        "integration": dict(calibration.rule),
        "standard_errors": calibration.se,
        "df": calibration.df,
        "covariance": _lower_triangle(covariance) if covariance is not None and has_covariance else None,
    }
    head = {"format": FORMAT, "format_version": FORMAT_VERSION, "written_by": __version__}
    return _as_text(head | {"checksum": _checksum(content)} | content)


def load(path: str | os.PathLike[str]) -> Calibration:
    """The model that `fit.save` or `--save` wrote. `itemsplit.score` scores new persons with it."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A model is a fit, or the path of a saved one, not {type(path).__name__}.")
    path = Path(path).expanduser()
    found = _parsed(path)
    version = found.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} was saved by a newer itemsplit, in format {version}. This one ({__version__}) reads "
            f"format {FORMAT_VERSION}. Upgrade it."
        )
    content = {key: found[key] for key in _Content.model_fields if key in found}
    try:
        if version not in (1, FORMAT_VERSION) or found.get("checksum") != _checksum(content):
            raise ValueError
        return _calibration(_Content.model_validate(content))
    except InputError as error:  # the codebook has a format of its own
        raise InputError(f"{path}: {error}") from None
    except ValueError:
        raise _damaged(path, "its content is not what was saved") from None


def _parsed(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"There is no file {path}.")
    try:
        text = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    try:
        found = json.loads(text)
    except ValueError, RecursionError:
        if not text or FORMAT.encode() in text[:_START]:
            raise _damaged(path, "it is not complete JSON") from None
        found = None
    if not isinstance(found, dict) or found.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved model. `itemsplit fit FILE --save model.json` writes one.")
    return found


def _damaged(path: Path, sign: str) -> InputError:
    return InputError(
        f"The saved model {path} is damaged or was edited: {sign}. Restore it, or fit it again."
    )


def _calibration(content: _Content) -> Calibration:
    codebook = codebook_file.from_dict(content.codebook)
    treatments = [
        Treatment(**dict(how))._replace(
            slope=Varies[how.slope.upper()], intercepts=Varies[how.intercepts.upper()]
        )
        for how in content.treatments
    ]
    trait = normal_trait(
        len(codebook.waves),
        codebook.groups,
        content.trait,
        content.sampled,
        content.shared_covariance,
        content.covariates,
    )
    model = Model(family_named(content.family), tuple(treatments), trait, content.entry, content.fixed_items)
    index = {entry.parameter: p for p, entry in enumerate(content.parameters)}
    return Calibration(
        structure=Structure(model, codebook.items, index, content.slots),
        codebook=codebook,
        x=np.array([entry.value for entry in content.parameters]),
        covariance=None if content.covariance is None else _symmetric(content.covariance),
        se=content.standard_errors,
        df=content.df,
        explained_sds=content.explained_sds,
        reported={entry.parameter: entry.value for entry in content.population},
        unidentified=frozenset(content.unidentified),
        runaways=frozenset(content.runaways),
        flags=content.flags,
        n_persons=content.n_persons,
        rule=content.integration,
        sampling=content.sampling,
    )


def _fields(value: Any) -> Any:
    """A record by the names of its fields, and so any record within it."""
    if not hasattr(value, "_asdict"):
        return value
    return {name: _fields(field) for name, field in value._asdict().items()}


def _named(parameter: Parameter, value: Any) -> dict[str, Any]:
    fields = {name: field for name, field in parameter._asdict().items() if field is not None}
    return {"name": str(parameter), "parameter": fields, "value": value}


def _lower_triangle(matrix: np.ndarray) -> list[list[float]]:
    return [row[: p + 1].tolist() for p, row in enumerate(matrix)]


def _symmetric(triangle: list[list[float]]) -> np.ndarray:
    matrix = np.empty((len(triangle), len(triangle)))
    for p, row in enumerate(triangle):
        matrix[p, : p + 1] = matrix[: p + 1, p] = row
    return matrix


def _checksum(content: dict[str, Any]) -> str:
    """Of the values alone, so that other line ends, indents or orders of keys do no harm."""
    return hashlib.sha256(json.dumps(content, sort_keys=True, allow_nan=False).encode()).hexdigest()


def _as_text(content: dict[str, Any]) -> str:
    """JSON with a line for each key, and for each element of a list."""

    def text(value: Any) -> str:
        return json.dumps(value, allow_nan=False)

    def lines(value: Any) -> str:
        is_long = isinstance(value, list) and value and not isinstance(value[0], int)
        return "[\n  " + ",\n  ".join(map(text, value)) + "\n ]" if is_long else text(value)

    return "{\n" + ",\n".join(f" {text(key)}: {lines(value)}" for key, value in content.items()) + "\n}\n"
