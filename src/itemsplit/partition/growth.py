"""Recursive partitioning: fit, test, split on the most significant covariate, and repeat on both sides."""

import math
from dataclasses import replace

import numpy as np

from itemsplit.conditional.conditional import Model
from itemsplit.conditional.mantel_haenszel import effect_sizes
from itemsplit.partition.instability import instability_tests
from itemsplit.partition.nodes import Node, Persons, Settings, Split
from itemsplit.partition.search import best_division
from itemsplit.progress import working


def grow(persons: Persons, settings: Settings) -> tuple[Node, Settings]:
    """The root, and the settings with the smallest node size filled in."""
    model = Model(persons.sample)
    root = Node(np.arange(len(persons.sample)), model.estimates(persons.items), depth=0)
    min_size = settings.smallest_node(root.fit.n_parameters, len(persons.items))
    settings = replace(settings, min_size=min_size)

    waiting = [(root, persons, model)]
    with working("Growing the tree") as advance:
        while waiting:
            node, persons, model = waiting.pop()
            advance()
            if node.n < 2 * min_size or node.depth == settings.max_depth:
                continue
            for rows in _divide(node, persons, model, settings, min_size):
                side = persons.take(rows)
                fitted = Model(side.sample, model.maximum.eta)
                node.children += (Node(node.rows[rows], fitted.estimates(side.items), node.depth + 1),)
                waiting.append((node.children[-1], side, fitted))

    if settings.prune:
        _prune(root, 2.0 if settings.prune == "aic" else math.log(root.n))
    for number, node in enumerate(root.walk(), start=1):
        node.id = number
    return root, settings


def _divide(
    node: Node, persons: Persons, model: Model, settings: Settings, min_size: int
) -> list[np.ndarray]:
    """Fill in the node's tests and split. Returns the rows of each side, or nothing for a leaf."""
    groupings = [covariate.grouping() for covariate in persons.covariates]
    node.tests, node.notes = instability_tests(
        model, persons.covariates, groupings, min_size, settings.alpha, settings.trim
    )
    significant = [
        (test.log_p, covariate.name, covariate, grouping)
        for test, covariate, grouping in zip(node.tests.values(), persons.covariates, groupings, strict=True)
        if test.p_adjusted is not None and test.p_adjusted <= settings.alpha
    ]
    for _, name, covariate, grouping in sorted(significant, key=lambda entry: entry[:2]):
        division = best_division(model, grouping, covariate.kind == "nominal", min_size)
        if division is None:
            node.notes.append(
                f"{name} is significant, but no split on it leaves {min_size} persons on each side."
            )
            continue
        on_left = np.repeat(division.left, grouping.sizes)
        missing_left = bool(2 * on_left.sum() >= len(on_left))
        left = np.full(node.n, missing_left)
        left[grouping.order] = on_left
        if settings.stop == "ets" and effect_sizes(persons.sample, left, node.fit).negligible:
            node.notes.append(f"{name} is significant, but at its best split every item is in class A.")
            continue
        if not division.exact:
            node.notes.append(
                f"{name} has too many levels to try every division: a local search chose this one."
            )
        codes = grouping.codes[division.left], grouping.codes[~division.left]
        node.split = Split(covariate, *codes, missing_left, division.exact)
        return [np.flatnonzero(left), np.flatnonzero(~left)]
    return []


def _prune(root: Node, penalty: float) -> None:
    """From the bottom up, merge two leaves that do not pay for a second set of parameters and the split."""
    price = penalty * (root.fit.n_parameters + 1)
    for node in reversed(list(root.walk())):
        if node.split and not any(child.children for child in node.children):
            gain = sum(child.fit.loglik for child in node.children) - node.fit.loglik
            if 2 * gain < price:
                node.notes.append(f"A split on {node.split.variable} was pruned.")
                node.split, node.children = None, ()
