"""How a config's values are checked."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from itemsplit.errors import InputError, did_you_mean

Listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Text = BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)


class Checked(BaseModel):
    """Values of exactly the stated types, under known keys."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """`where` is the path of keys that leads to these values."""
        try:
            return cls.model_validate(plain(values))
        except ValidationError as error:
            # A key that takes several types has an error for each. The one about the value is most use.
            first = min(error.errors(), key=lambda found: found["type"].endswith("_type"))
            if not first["loc"]:
                raise InputError(f"{where}{first['ctx']['error']}") from None
            key = first["loc"][0]
            if first["type"] == "extra_forbidden":
                problem = f"unknown key. {did_you_mean(key, cls.model_fields)}"
            else:
                problem = f"{first['msg'].removeprefix('Input ')}, not {first['input']!r}."
            raise InputError(f"{where}{key}: {problem}") from None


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
