"""What a tree over several waves asks: the model of all persons, what a node may change, and what is tested.

Every item has memory and a stable effect, as in `analyze`. A node has its own means, SDs and correlations, so
that none of those is mistaken for what is tested.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import helmert

from itemsplit.analyses.change.joint_model import joint_model, require_two_answers
from itemsplit.analyses.change.threats import unstated_clusters
from itemsplit.analyses.wave_tree.linking import LOGITS, Disagreement, disagreements
from itemsplit.errors import InputError
from itemsplit.marginal.box import BOUNDS, LEAST_SD, Box
from itemsplit.marginal.design import Design
from itemsplit.marginal.linking import Linking
from itemsplit.marginal.maximise import maximise
from itemsplit.marginal.penalties import Belief, NormalPrior, Penalised
from itemsplit.marginal.sample import Sample
from itemsplit.marginal.start import starting_values
from itemsplit.model.joint import ALIKE
from itemsplit.model.model import Model
from itemsplit.model.parameters import Kind, Parameter
from itemsplit.model.treatments import JOINT

# The SDs of weak normal priors around the estimates of all persons. They keep a small node's finite.
MEANS, SLOPES = 5.0, 0.5
PINNED = 0.01  # of an average that only fixes a scale

# The default size of the smallest node.
FEWEST_FOR_CHANGE, PER_GROUP = 30, 20
FEWEST_FOR_ITEMS, PER_TESTED = 50, 3


@dataclass(frozen=True, eq=False)
class Question:
    design: Design  # this and the next three are of all persons
    x: np.ndarray
    covariance: np.ndarray | None  # of x, if some of it is shared by all nodes and its error counts
    warnings: tuple[str, ...]
    box: Box  # this and the next are of a node
    prior: NormalPrior
    reported: dict[Parameter, np.ndarray]  # each as weights on x
    tested: np.ndarray  # by contrast and position in x
    tested_kind: Kind
    min_size: int
    cluster: np.ndarray | None  # by row of the data: as stated, or as found in an unused column
    linking: Linking  # the error that unseen drift gives the means of all persons
    apart: dict[int, Disagreement]  # their items', if a node's own drift could pass for what is tested


def over_change(sample: Sample, unsplit: Model) -> Question:
    """All nodes share the items of the final model of `analyze`."""
    whole = joint_model(sample, unsplit)
    design, (point, _, _, inverse) = whole.best
    trait, unit = design.trait, np.eye(design.size)
    means, later = unit[trait.means], range(1, trait.waves)
    reported: dict[Parameter, np.ndarray] = {}
    for g, group in enumerate(trait.groups or [None]):
        reported |= {Parameter(Kind.MEAN, wave=t, group=group): mean for t, mean in enumerate(means[g])}
        reported |= {Parameter(Kind.CHANGE, wave=t, group=group): means[g, t] - means[g, 0] for t in later}
        for t in later if g else ():
            difference = means[g, t] - means[g, 0] - means[0, t] + means[0, 0]
            reported[Parameter(Kind.DIFFERENCE, wave=t, group=group)] = difference

    kind = Kind.DIFFERENCE if len(means) > 1 else Kind.CHANGE
    tested = [weights for p, weights in reported.items() if p.kind is kind and is_known(design, weights)]
    if not tested:
        raise InputError(
            f"No {kind} can be estimated, since the waves share no item or no group was seen twice."
        )
    warnings = list(whole.fit.warnings)
    for fault, how in (Kind.DRIFT, "between waves"), (Kind.GROUP_DRIFT, "otherwise in some group"):
        if drifting := [design.structure.items[i] for i in whole.anchoring.items(fault)]:
            warnings.append(f"These items drift {how}, which all leaves allow for: {', '.join(drifting)}.")
    cluster = sample.data.cluster
    if found := unstated_clusters(whole):
        cluster = found.clusters.of_row
        warnings.append(
            f"The column {found.column} puts the persons in {found.n_clusters} sets whose change clearly "
            "differs, so splits and intervals allow for them as clusters. To split on it, name it in "
            "--covariates."
        )
    box, prior = _box(design, point.x, own=[]), _around(point.x, _of_the_trait(design))
    return Question(
        design=design,
        x=point.x,
        covariance=inverse,
        warnings=tuple(warnings),
        box=box,
        prior=prior,
        reported=reported,
        tested=np.array(tested),
        tested_kind=kind,
        min_size=max(FEWEST_FOR_CHANGE, PER_GROUP * len(means)),
        cluster=cluster,
        linking=whole.linking,
        # Drift that a node's arms share cancels in their difference.
        apart=disagreements(design, point, box, prior) if kind is Kind.CHANGE else {},
    )


def over_items(sample: Sample, unsplit: Model) -> Question:
    """Each node has its own items, and every item drifts. What they all do alike is the trait's change."""
    require_two_answers(sample.data)
    drifting = dict.fromkeys(range(len(unsplit.treatments)), JOINT._replace(offset=True))
    design = Design(sample, unsplit.treating(drifting))
    parameters, unit = design.structure.parameters, np.eye(design.size)
    drifts, strengths = design.positions(Kind.DRIFT).tolist(), design.positions(Kind.STRENGTH).tolist()
    by_wave = [[p for p in drifts if parameters[p].wave == t] for t in range(design.trait.waves)]
    centred = [Belief(own, sd=PINNED, spread=LOGITS) for own in by_wave if own]
    solution = maximise(
        Penalised(design.likelihood, NormalPrior(centred)), design.box, starting_values(design)
    )
    x = solution.point.x

    # An item's drift is its mean over the later waves, by their answers. One for each wave would cost power.
    answers, reported = sample.frequencies.sum(axis=2), {}
    for i, item in enumerate(design.structure.items):
        if own := [p for p in drifts if parameters[p].item == item]:
            weights = answers[[parameters[p].wave for p in own], i]
            reported[Parameter(Kind.DRIFT, item)] = weights @ unit[own] / weights.sum()
    if len(reported) < 2:
        raise InputError("A tree over items needs two items whose answers vary, and that were asked twice.")
    tested = np.vstack([helmert(len(reported)) @ np.array(list(reported.values())), unit[strengths]])
    reported |= {parameters[p]: unit[p] for p in strengths}

    # A node's items are free, so its scale is pinned by their average slope and intercept.
    slopes, intercepts = design.slopes.tolist(), design.positions(Kind.INTERCEPT).tolist()
    beliefs = [*_of_the_trait(design), *centred, *(Belief([p], sd=LOGITS) for p in strengths)]
    beliefs += [
        Belief(own, sd=PINNED, spread=sd) for own, sd in ((slopes, SLOPES), (intercepts, LOGITS)) if own
    ]
    warnings = [] if solution.converged else ["The fit of all persons did not converge."]
    if left_out := len(sample.data.answers) - sample.n_persons:
        warnings.append(f"{left_out:,} of the persons lack answers that the model needs, and are left out.")
    return Question(
        design=design,
        x=x,
        covariance=None,
        warnings=tuple(warnings),
        box=_box(design, x, own=[*slopes, *intercepts, *drifts, *strengths]),
        prior=_around(x, beliefs),
        reported=reported,
        tested=tested,
        tested_kind=Kind.DRIFT,
        min_size=max(FEWEST_FOR_ITEMS, PER_TESTED * len(tested)),
        cluster=sample.data.cluster,
        linking=Linking(),
        apart={},
    )


def is_known(design: Design, weights: np.ndarray) -> bool:
    """Whether the design's persons gave answers at every mean that has a weight, on the common scale."""
    means = design.trait.means
    cells = [(g, t) for g, own in enumerate(means) for t, p in enumerate(own) if weights[p]]
    return all(design.identification.has_origin(g, t) for g, t in cells)


def _of_the_trait(design: Design) -> list[Belief]:
    trait = design.trait
    spreads = [p for g in trait.covariances for p in trait.of_covariance(g)]
    return [
        *(Belief([p], sd=MEANS) for own in trait.means for p in own),
        *(Belief([p], sd=ALIKE) for p in spreads),
    ]


def _around(x: np.ndarray, beliefs: Sequence[Belief]) -> NormalPrior:
    prior = NormalPrior(beliefs)
    prior.means = x[prior.positions]
    return prior


def _box(design: Design, x: np.ndarray, own: list[int]) -> Box:
    """All of the trait is free, and the `own` parameters. The others stay at x."""
    trait, lower, upper = design.trait, x.copy(), x.copy()
    lower[own], upper[own] = design.box.lower[own], design.box.upper[own]
    for free, kind in (
        (np.ravel(trait.means), Kind.MEAN),
        (trait.all_sds, Kind.SD),
        (trait.all_angles, Kind.ANGLE),
    ):
        upper[free] = BOUNDS.get(kind, np.inf)
        lower[free] = LEAST_SD if kind is Kind.SD else -upper[free]
    return design.box._replace(lower=lower, upper=upper)
