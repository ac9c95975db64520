"""`itemsplit replay`: one replication of a study, to examine."""

import json
import math
import traceback
from pathlib import Path

from itemsplit.cli.run import find_config
from itemsplit.errors import InputError
lazy from itemsplit import atomic
lazy from itemsplit.study.design.config import load
lazy from itemsplit.study.design.yamlfile import parse
lazy from itemsplit.study.running.replay import replay_in


def replay(
    config: str,
    *levels: str,
    replication: int,
    method: str | None = None,
    model: str | None = None,
    data: Path | None = None,
) -> None:
    """Draw and fit one replication of a study again, and print the result as JSON.

    Args:
        config: A config file, or a ready-made study.
        levels: The setup, as key=level for each factor.
        replication: Its number, from 1.
        method: Needed if the study has several.
        model: Needed if the study has several.
        data: Write the data set to this new CSV file.
    """
    if malformed := [level for level in levels if "=" not in level]:
        raise InputError(f"A level is written key=level, such as mu=0.5, not {malformed[0]!r}.")
    if data and data.exists():
        raise InputError(f"--data: {data} exists. Name a new file.")
    study = load(find_config(config))
    texts = dict(level.split("=", 1) for level in levels)
    named = {
        key for key, text in texts.items() if any(str(c.labels.get(key)) == text for c in study.conditions)
    }
    chosen = {key: text if key in named else parse(text) for key, text in texts.items()}
    again = replay_in(study, chosen, replication, method, model)

    if again.error:
        traceback.print_exception(again.error)
    if data:
        atomic.write(data, again.frame().to_csv(index=False))
    row = {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in again.row.items()
    }
    result = again.result.to_dict() if hasattr(again.result, "to_dict") else None
    print(json.dumps({"row": row, "result": result}, indent=2, default=str))
