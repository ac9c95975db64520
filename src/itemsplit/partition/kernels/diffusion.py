"""How much of a diffusion's mass is found beyond a wall, at given times."""

import math

import numpy as np

from itemsplit.compiled import kernel

_OVERSHOOT = 0.5826  # -zeta(1/2) / sqrt(2 pi): frequent looks act like a wall this many SDs further out


@kernel
def crossing_mass(
    mass: np.ndarray, up: np.ndarray, down: np.ndarray, wall: int, gaps: np.ndarray, looks: np.ndarray
) -> float:
    """The mass in the cells from `wall` on, summed over looks that remove it. Cells have width 1.

    Mass moves to the next cell at the rates `up` and `down`. The first and last cell stay empty.
    `looks[i]` evenly spaced looks follow during the time `gaps[i]`.
    """
    size, crossed = len(mass), 0.0
    moved = np.zeros(size)
    for i in range(len(gaps)):
        n_steps = max(1, math.ceil(2.0 * gaps[i]))
        dt, between = gaps[i] / n_steps, gaps[i] / looks[i]
        watched = between < 1.0  # too often for the grid to resolve
        beyond = _OVERSHOOT * math.sqrt(between)
        for _ in range(n_steps):
            if watched:  # the value past the wall that makes the density vanish at `beyond`
                mass[wall] = (
                    mass[wall - 1] * math.sqrt(up[wall - 1] / down[wall]) * (beyond - 0.5) / (beyond + 0.5)
                )
                crossed += dt * (up[wall - 1] * mass[wall - 1] - down[wall] * mass[wall])
            for c in range(np.uint64(1), np.uint64(wall if watched else size - 1)):
                below, above = c - np.uint64(1), c + np.uint64(1)
                flow = up[below] * mass[below] + down[above] * mass[above] - (up[c] + down[c]) * mass[c]
                moved[c] = mass[c] + dt * flow
            mass, moved = moved, mass
        for c in range(wall, size):
            if not watched:
                crossed += mass[c]
            mass[c], moved[c] = 0.0, 0.0
    return crossed
