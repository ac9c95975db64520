import re
import shlex

import numpy as np
import pandas as pd
import pyreadstat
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
def trait():
    """Answers that go together, as those to one questionnaire do."""

    def drawn(categories, persons=200, items=6):
        sample, rng = Sample(persons=persons, items=items), np.random.default_rng(3)
        theta = rng.normal(size=(persons, 1, 1)) + 0.7 * rng.normal(size=(persons, 2, 1))
        cuts = np.linspace(-3, 3, categories + 1)[1:-1]
        sample.scores = np.digitize(theta + 1.3 * rng.normal(size=(persons, 2, items)), cuts)
        return sample

    return drawn


@pytest.fixture
def follow(refusal, parse, advice):
    """Checks that a file is refused with these words, and read rightly with the first advice."""

    def check(sample, source, said, **options):
        message = refusal(source, **options)
        assert said in message
        sample.check(source, **options | parse(advice(message)))
        return message

    return check


@pytest.fixture
def spss(tmp_path):
    def save(frame, labels, **others):
        labelled = {name: others.get(name, labels) for name in frame.columns[1:]}
        pyreadstat.write_sav(frame.astype(float), tmp_path / "a.sav", variable_value_labels=labelled)
        return tmp_path / "a.sav"

    return save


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
