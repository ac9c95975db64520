import re
import shlex

import numpy as np
import pandas as pd
import pytest
from cyclopts import App

from itemsplit import InputError, read
from itemsplit.cli.options import ReadOptions


class Sample:
    """Known scores, and the tables in which people would keep them."""

    def __init__(self, categories=2, persons=60, items=5, waves=2, missing=0.1):
        rng = np.random.default_rng(7)
        self.scores = rng.integers(categories, size=(persons, waves, items))
        self.scores[rng.random(self.scores.shape) < missing] = -1
        self.ids = np.arange(101, 101 + persons)

    def cells(self, wave, item, first):
        scores = self.scores[:, wave, item]
        return pd.Series(scores + first, dtype="Int64").mask(scores < 0)

    def wide(self, name="q{item}_t{wave}", first=0, labels=None):
        _, waves, items = self.scores.shape
        labels = labels or range(1, waves + 1)
        columns = {
            name.format(item=i + 1, wave=label): self.cells(w, i, first)
            for w, label in enumerate(labels)
            for i in range(items)
        }
        return pd.DataFrame({"id": self.ids} | columns)

    def long(self, labels=(1, 2), first=0):
        """The last wave comes first, so that the order of rows cannot give the order of waves."""
        items = range(self.scores.shape[2])
        parts = [
            pd.DataFrame(
                {"id": self.ids, "time": label} | {f"q{i + 1}": self.cells(w, i, first) for i in items}
            )
            for w, label in enumerate(labels)
        ]
        return pd.concat(parts[::-1], ignore_index=True)

    def check(self, source, **options):
        data = read(source, **options)
        np.testing.assert_array_equal(data.answers, self.scores)
        return data


@pytest.fixture
def make_sample():
    return Sample


@pytest.fixture
def sample():
    return Sample()


@pytest.fixture
def likert():
    return Sample(categories=5)


@pytest.fixture
def refusal():
    def message(source, **options):
        with pytest.raises(InputError) as caught:
            read(source, **options)
        return str(caught.value)

    return message


@pytest.fixture
def saved(tmp_path):
    def save(text, name="answers.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.fixture(scope="session")
def parse():
    """From a command line's options to the keywords of `read`."""
    app = App(result_action="return_value")

    @app.default
    def command(*, options: ReadOptions | None = None):
        return (options or ReadOptions()).keywords()

    return lambda line: app(shlex.split(line), exit_on_error=False)


@pytest.fixture(scope="session")
def advice():
    """The options that a refusal prints first for each problem, as a shell gets them."""
    word = r"""(?:'[^']*'|"'"|[^\s'"])+?"""
    options = (
        rf"(?:add|such as|out with) ((?:--[a-z-]+(?: (?!--|or ){word})??(?: (?=--)|(?=\.(?:\s|$)| or )))+)"
    )

    def printed(message):
        problems = [line.replace("Choose one:", "add") for line in message.splitlines()]
        return " ".join(found[1] for line in problems if (found := re.search(options, line)))

    return printed
