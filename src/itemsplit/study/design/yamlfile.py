"""YAML as a config needs it: no key twice, 1e-3 a number, and `no` a word."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from itemsplit.errors import InputError

MAX_DEPTH = 20
MAX_VALUES = 1_000_000  # with every alias written out
_TEXT, _NULL = "tag:yaml.org,2002:str", "tag:yaml.org,2002:null"


class _Loader(yaml.SafeLoader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.depth = 0
        self.measured: dict[yaml.Node, tuple[int, int]] = {}  # each finished node's depth and values

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Aliases let a few lines stand for an endless or a vast config, so each node is measured."""
        where, is_alias = f"line {self.peek_event().start_mark.line + 1}", self.check_event(yaml.AliasEvent)
        too_deep = InputError(f"{where}: is nested more than {MAX_DEPTH} levels deep.")
        if self.depth >= MAX_DEPTH:
            raise too_deep
        self.depth += 1
        node: Any = super().compose_node(parent, index)
        self.depth -= 1
        if is_alias and node not in self.measured:
            raise InputError(f"{where}: an alias stands inside its own anchor, which makes a cycle.")
        if not is_alias:
            parts = [self.measured[child] for child in _children(node)]
            self.measured[node] = 1 + max((d for d, _ in parts), default=0), 1 + sum(n for _, n in parts)
        depth, values = self.measured[node]
        if depth > MAX_DEPTH:
            raise too_deep
        if values > MAX_VALUES:
            raise InputError(f"{where}: holds more than {MAX_VALUES:,} values, with its aliases written out.")
        return node

    def construct_document(self, node: yaml.Node) -> Any:
        """The options of an analysis are words of a command line, so `no` and `01` stay as written."""
        for analyses in self._values(node, "analyses"):
            for analysis in self._values(analyses):
                for options in self._values(analysis, "options"):
                    if self._values(options):
                        options.value = [
                            (key, value if value.tag == _NULL else _as_text(value))
                            for key, value in options.value
                        ]
        return super().construct_document(node)

    def _values(self, node: yaml.Node, name: str | None = None) -> list[yaml.Node]:
        if not isinstance(node, yaml.MappingNode):
            return []
        self.flatten_mapping(node)
        return [value for key, value in node.value if name in (None, key.value)]

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and not key.tag.endswith(":merge"):
                if key.value in seen:
                    raise InputError(f"{key.value}: given twice, again on line {key.start_mark.line + 1}.")
                seen.add(key.value)
                key.tag = _TEXT  # a level may be called `no` or `0.50`
        return node

    def construct_yaml_int(self, node: yaml.ScalarNode) -> Any:
        """Decimal, as its writer meant it: YAML 1.1 reads 010 as 8, and 1:5 as 65."""
        return int(node.value) if re.fullmatch(r"[-+]?[0-9]+(_[0-9]+)*", node.value) else node.value


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [part for pair in node.value for part in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _as_text(node: yaml.Node) -> yaml.Node:
    if isinstance(node, yaml.SequenceNode):
        return yaml.SequenceNode(node.tag, list(map(_as_text, node.value)))
    return yaml.ScalarNode(_TEXT, node.value) if isinstance(node, yaml.ScalarNode) else node


class _Dumper(yaml.SafeDumper):
    """Quotes the texts that the loader would take for numbers."""


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_yaml_int)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
for _side in _Loader, _Dumper:
    _side.add_implicit_resolver("tag:yaml.org,2002:int", re.compile(r"[-+]?[0-9]+$"), list("-+0"))
    _side.add_implicit_resolver(
        "tag:yaml.org,2002:float",
        re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"),
        list("-+.0123456789"),
    )


def parse(text: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise InputError("is not valid YAML: " + str(error).replace('in "<unicode string>", ', "")) from None


def overrides(entries: Iterable[str]) -> dict[str, Any]:
    """From a command line, as KEY=VALUE."""
    return {key: parse(value) for key, _, value in (entry.partition("=") for entry in entries)}


def dump(values: dict[str, Any]) -> str:
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True)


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
