"""YAML as a config needs it: no key twice, 1e-3 a number, and `no` a word."""

import re
from pathlib import Path
from typing import Any

import yaml

from itemsplit.errors import InputError


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and not key.tag.endswith(":merge"):
                if key.value in seen:
                    raise InputError(f"{key.value}: given twice, again on line {key.start_mark.line + 1}.")
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"  # a level may be called `no` or `0.50`
        return super().construct_mapping(node, deep)

    def construct_yaml_int(self, node: yaml.ScalarNode) -> Any:
        """Decimal, as its writer meant it: YAML 1.1 reads 010 as 8, and 1:5 as 65."""
        return int(node.value) if re.fullmatch(r"[-+]?[0-9]+(_[0-9]+)*", node.value) else node.value


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_yaml_int)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Loader.add_implicit_resolver("tag:yaml.org,2002:int", re.compile(r"[-+]?[0-9]+$"), list("-+0"))
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"), list("-+.0123456789")
)


def parse(text: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise InputError("is not valid YAML: " + str(error).replace('in "<unicode string>", ', "")) from None


def read(path: Path) -> dict[str, Any]:
    try:
        values = parse(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text. Save it as UTF-8.") from None
    if not isinstance(values, dict):
        raise InputError("needs keys and values, such as `replications: 100`.")
    return values
