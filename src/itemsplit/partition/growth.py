"""Recursive partitioning: fit, test, split on the most significant covariate, and repeat on both sides."""

import math
from dataclasses import replace

import numpy as np

from itemsplit.partition.covariates import Covariate
from itemsplit.partition.instability import instability_tests
from itemsplit.partition.nodes import GrowthSettings, Node, Persons, Split
from itemsplit.partition.protocol import Fitted, NodeFit
from itemsplit.partition.search import best_division
from itemsplit.progress import working


def grow[Kept: NodeFit](
    persons: Persons[Kept], settings: GrowthSettings
) -> tuple[Node[Kept], GrowthSettings]:
    """The root, and the settings with the smallest node size filled in."""
    fitted = persons.answers.fit()
    root = Node(np.arange(len(persons)), fitted.estimates, depth=0)
    min_size = settings.smallest_node(root.fit.n_parameters, persons.answers.n_items)
    settings = replace(settings, min_size=min_size)

    if root.n < 2 * min_size:
        root.notes.append(f"Not tested: a split needs {min_size} persons on each side. See --min-size.")

    waiting = [(root, fitted, list(persons.covariates))]
    with working("Growing the tree") as advance:
        while waiting:
            node, fitted, covariates = waiting.pop()
            advance()
            if node.n < 2 * min_size or node.depth == settings.max_depth:
                continue
            for rows in _divide(node, fitted, covariates, settings, min_size):
                side = fitted.refit(rows)
                child = Node(node.rows[rows], side.estimates, node.depth + 1)
                node.children += (child,)
                waiting.append((child, side, [covariate.take(rows) for covariate in covariates]))

    if settings.prune:
        _prune(root, 2.0 if settings.prune == "aic" else math.log(root.n))
    for number, node in enumerate(root.walk(), start=1):
        node.id = number
    return root, settings


def _divide(
    node: Node, fitted: Fitted, covariates: list[Covariate], settings: GrowthSettings, min_size: int
) -> list[np.ndarray]:
    """Fill in the node's tests and split. Returns the rows of each side, or nothing for a leaf."""
    groupings = [covariate.grouping() for covariate in covariates]
    node.tests, node.notes = instability_tests(
        fitted, covariates, groupings, min_size, settings.alpha, settings.trim, node.depth == 0
    )
    significant = [(test.log_p, name) for name, test in node.tests.items() if test.rejects(settings.alpha)]
    position = {covariate.name: k for k, covariate in enumerate(covariates)}
    for _, name in sorted(significant):
        covariate, grouping = covariates[position[name]], groupings[position[name]]
        division = best_division(fitted, grouping, covariate.kind == "nominal", min_size)
        if division is None:
            node.notes.append(
                f"{name} is significant, but no split on it leaves {min_size} persons on each side."
            )
            continue
        on_left = np.repeat(division.left, grouping.sizes)
        chi_square = fitted.second_look(np.sort(grouping.order[on_left]), np.sort(grouping.order[~on_left]))
        if chi_square is not None:
            # The statistic keeps only the share that the fits of the two sides bear out.
            test, promised = node.tests[name], 2 * (division.loglik - node.fit.loglik)
            share = min(1.0, chi_square / promised) if promised > 0 else 0.0
            if not (upheld := test.at(share * test.statistic)).rejects(settings.alpha):
                node.tests[name] = upheld
                why = "once each side of its best split is fitted"
                why = why if chi_square else "since a side of its best split lacks a group or a wave"
                node.notes.append(f"{name} is not significant {why}.")
                continue
        missing_left = bool(2 * on_left.sum() >= len(on_left))
        left = np.full(node.n, missing_left)
        left[grouping.order] = on_left
        if settings.stop and (reason := fitted.negligible(left)):
            node.notes.append(f"{name} is significant, but at its best split {reason}.")
            continue
        if not division.exact:
            node.notes.append(
                f"{name} has too many levels to try every division: a local search chose this one."
            )
        left_codes, right_codes = grouping.codes[division.left], grouping.codes[~division.left]
        node.split = Split(covariate, left_codes, right_codes, missing_left, division.exact, chi_square)
        return [np.flatnonzero(left), np.flatnonzero(~left)]
    return []


def _prune(root: Node, penalty: float) -> None:
    """From the bottom up, merge two leaves that do not pay for a second set of parameters and the split."""
    price = penalty * (root.fit.n_parameters + 1)
    for node in reversed(list(root.walk())):
        if node.split and not any(child.children for child in node.children):
            gain = sum(child.fit.loglik for child in node.children) - node.fit.loglik
            if (node.split.second_look or 2 * gain) < price:
                node.notes.append(f"A split on {node.split.variable} was pruned.")
                node.split, node.children = None, ()
