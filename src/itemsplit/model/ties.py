"""Sets of things that are tied to each other, directly or through others."""

from collections.abc import Hashable, Iterable


def components(size: int, uses: Iterable[tuple[int, Hashable]]) -> list[int]:
    """For each of 0, ..., size - 1, the lowest that it is tied to through things that both use."""
    component = list(range(size))
    first_user: dict[Hashable, int] = {}
    for one, other in {(user, first_user.setdefault(thing, user)) for user, thing in uses}:
        kept, merged = sorted((component[one], component[other]))
        component = [kept if label == merged else label for label in component]
    return component
