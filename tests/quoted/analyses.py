"""Simulated answers, analysed as a user does it and again by the twin."""

import io
import json
from contextlib import redirect_stdout
from functools import cached_property
from unittest.mock import patch

import numpy as np
import pandas as pd
from quoted.drawings import save_description
from quoted.pages import Interval, Page, assert_says
from quoted.twin import Estimate, Twin
from quoted.twin_scores import person_scores

import itemsplit
import itemsplit.cli

# itemsplit's search ends within 0.001 standard errors, and its log-likelihood is right to 0.002.
WITHIN = 0.002


def draw(seed, persons, items, change, *, shifts=None, drifts=None, slopes=1.3, categories=2, missing=0):
    """Answers by person, wave and item. `shifts` and `drifts` are by item number."""
    rng = np.random.default_rng(seed)
    theta = rng.multivariate_normal([0, 0], [[1, 0.66], [0.66, 1.21]], persons)
    theta[:, 1] += change
    scores, answers = np.arange(categories), np.empty((persons, 2, items), int)
    for wave in 0, 1:
        for i, location in enumerate(np.linspace(-1.2, 1.2, items)):
            thresholds = location + scores[1:] - scores[1:].mean() + wave * (drifts or {}).get(i + 1, 0)
            logits = scores * theta[:, wave, None] - np.r_[0, thresholds.cumsum()]
            if wave:
                logits -= (shifts or {}).get(i + 1, 0) * abs(scores - answers[:, 0, i, None])
            noise = rng.gumbel(size=logits.shape)
            answers[:, wave, i] = (np.resize(slopes, items)[i] * logits + noise).argmax(axis=1)
    answers[rng.random(answers.shape) < missing] = -1
    return answers


def item_names(answers):
    return [f"q{i + 1}" for i in range(answers.shape[2])]


def wide(answers, lowest_code=0):
    """The waves are pre and post. The ids run backwards, so that none is a row number."""
    columns = [f"{item}_{wave}" for wave in ("pre", "post") for item in item_names(answers)]
    scores = pd.DataFrame(answers.reshape(len(answers), -1), columns=columns, dtype="Int64")
    return (scores.mask(scores < 0) + lowest_code).assign(id=[f"p{n}" for n in range(len(answers), 0, -1)])


def described_figures():
    return patch("matplotlib.figure.Figure.savefig", save_description)


def command(*words):
    """What a command prints. Its figures are saved as descriptions."""
    with described_figures(), redirect_stdout(io.StringIO()) as printed:
        assert itemsplit.cli.main([str(word) for word in words]) == 0
    return printed.getvalue()


class Case:
    """An analysis that splits flagged items. `forms` is the final model that their truth calls for."""

    def __init__(self, folder, answers, model, forms, *options, scores="wle", arms=None, lowest_code=0):
        self.frame, self.lowest_code, self.arms, group = wide(answers, lowest_code), lowest_code, [], None
        if arms is not None:
            self.arms, group = np.unique(arms, return_inverse=True)
            self.frame, options = self.frame.assign(arm=arms), (*options, "--group", "arm")
        self.answers, self.items, self.forms, self.method = answers, item_names(answers), forms, scores
        self.file, self.folder = folder / "answers.csv", folder / "analysis"
        self.frame.to_csv(self.file, index=False)
        options = (*options, "--model", model, "--scores", scores)
        options += () if "--test" in options else ("--test", "shift")
        self.printed = command("analyze", self.file, "--out", self.folder, *options)
        self.page = Page(self.folder / "report.html")
        self.json = json.loads((self.folder / "analysis.json").read_text(encoding="utf-8"))
        self.one_pass = "--one-pass" in options
        self.tables = self.folder / "tables"
        self.unsplit = Twin(answers, self.items, model in ("2pl", "gpcm"), group=group)
        self.final = self.unsplit.treating(**forms)
        self.split = [item for item in self.items if forms.get(item, "drift") != "drift"]
        self.drift = [item for item in self.items if forms.get(item) == "drift"]

    def finding_of(self, item):
        return "split" if item in self.split else "drifts" if item in self.drift else ""

    @cached_property
    def scores(self):
        return {name: person_scores(getattr(self, name), self.method) for name in ("unsplit", "final")}

    @cached_property
    def significant(self):
        """Persons, counted by the models under which their change is significant."""
        pairs = list(zip(*(scores.significant2 for scores in self.scores.values()), strict=True))
        kinds = {"both": (1, 1), "unsplit_only": (1, 0), "final_only": (0, 1), "neither": (0, 0)}
        counts = {kind: pairs.count(pair) for kind, pair in kinds.items()}
        return counts | {"no_score": len(pairs) - sum(counts.values())}

    @cached_property
    def separate_waves(self):
        """For each wave by itself, the twins with equal and with free slopes."""
        twins = {}
        for t, wave in enumerate(("pre", "post")):
            alone = np.stack([self.answers[:, t], np.full_like(self.answers[:, t], -1)], axis=1)
            twins[wave] = [
                Twin(alone, self.items, slopes, group=self.unsplit.group) for slopes in (False, True)
            ]
        return twins


def stated(value, unit=""):
    """An estimate as the finding gives it."""
    return f"{value.estimate:.5f}{unit} (95% interval {value.lower:.5f} to {value.upper:.5f})"


def estimate_row(label, estimates, brief=False):
    """A row of Table 5, with the models side by side. A brief table leaves out the standard errors."""
    row = [label]
    for value in estimates:
        row += [value.estimate if brief else (value.estimate, value.se), Interval(value.lower, value.upper)]
    return row


def population_rows(twins, brief=False):
    labels = {
        "mu2": "Mean change, wave post",
        "sigma1": "SD at wave pre",
        "sigma2": "SD at wave post",
        "rho12": "ρ, waves pre and post",
    }
    populations = [twin.population() for twin in twins]
    return [estimate_row(label, [own[name] for own in populations], brief) for name, label in labels.items()]


def size_rows(twins, brief=False):
    labels = {"loglik": "Log-likelihood", "n_parameters": "Parameters", "n_responses": "Answers used"}
    return [
        estimate_row(label, [Estimate(getattr(twin, name)) for twin in twins], brief)
        for name, label in labels.items()
    ]


def assert_finding(paragraphs, expected):
    for text, said in zip(paragraphs, expected, strict=True):
        assert_says(text, said, WITHIN)
