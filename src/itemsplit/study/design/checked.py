"""How a config's values are checked."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import PydanticCustomError

from itemsplit.errors import InputError, did_you_mean

Listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Text = BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)


@contextmanager
def naming(where: str | Path) -> Iterator[None]:
    """Puts the key or the file before the message of a refusal."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def one_of(known: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in known:
            raise PydanticCustomError("choice", f"should be one of {', '.join(known)}")
        return name

    return AfterValidator(check)


class Checked(BaseModel):
    """Values of exactly the stated types, under known keys."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """`where` is the path of keys that leads to these values."""
        try:
            return cls.model_validate(plain(values))
        except ValidationError as error:
            raise cls._refusal(error, where) from None

    @classmethod
    def check_value(cls, key: str, value: Any, where: str = "") -> None:
        """Of one key, whatever the others are."""
        try:
            cls.model_validate({key: plain(value)})
        except ValidationError as error:
            if any(found["loc"][:1] == (key,) for found in error.errors()):
                raise cls._refusal(error, where) from None

    @classmethod
    def _refusal(cls, error: ValidationError, where: str) -> InputError:
        # A key that takes several types has an error for each. The one about the value is most use.
        first = min(error.errors(), key=lambda found: found["type"].endswith("_type"))
        if not first["loc"]:
            return InputError(f"{where}{first['ctx']['error']}")
        key = first["loc"][0]
        if first["type"] == "extra_forbidden":
            problem = f"unknown key. {did_you_mean(key, cls.model_fields)}"
        else:
            problem = f"{first['msg'].removeprefix('Input ')}, not {first['input']!r}."
        return InputError(f"{where}{key}: {problem}")


def plain(value: Any) -> Any:
    """Python's own types, with one spelling for a number: 0, 0.0 and NumPy's 0 are the same value."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(entry) for entry in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value
