"""Rough costs, from which blocks, jobs and their resources are sized. No result depends on them."""

import heapq
import math
from collections.abc import Iterator, Sequence

from itemsplit.study.design.config import Study
from itemsplit.study.design.setups import Setup
from itemsplit.study.running.store import Cell, Stored

BLOCK_REPLICATIONS = 100
BLOCK_ANSWERS = 4_000_000
BLOCK_SECONDS = 10  # about what an interruption loses, per job
JOB_SECONDS = {"local": (2, 300), "cluster": (120, 600)}  # from a start-up's worth to a short queue's limit


def _setup(stored: Stored) -> Setup:
    """Under a user's generator, its keys `persons` and `items` tell the size, if it has them."""
    values = stored.condition.labels | stored.condition.values
    size = {
        key: values[key] for key in ("persons", "items") if type(values.get(key)) is int and values[key] > 0
    }
    return stored.condition.setup or Setup.model_construct(**size)


def seconds(stored: Stored, cell: Cell) -> float:
    """Of one fit."""
    setup = _setup(stored)
    waves = getattr(setup, "waves", 2)
    parameters = setup.items * setup.categories
    per_person = 1.2e-7 * setup.items * waves * setup.categories / 2 + 2e-10 * parameters**2
    return cell.method.cost * (5e-4 + setup.persons * per_person * (1 if waves == 2 else 10))


def block_size(study: Study, stored: Stored) -> int:
    by_time = BLOCK_SECONDS / max(seconds(stored, cell) for cell in stored.cells)
    by_memory = BLOCK_ANSWERS / _setup(stored).answers
    limit = min(BLOCK_REPLICATIONS, by_time, by_memory)
    return study.settings.block_size or next(
        size for size in (100, 50, 25, 10, 5, 1) if size <= max(1, limit)
    )


def blocks(study: Study, stored: Stored, replications: range) -> Iterator[range]:
    size, start = block_size(study, stored), replications.start
    for first in range(start - (start - 1) % size, replications.stop, size) if replications else ():
        yield range(max(first, start), min(first + size, replications.stop))


def memory_mb(study: Study, stored: Stored) -> int:
    """The libraries and Snakemake's own processes, a block of data sets as it is decoded, and one fit."""
    setup = _setup(stored)
    block = 8 * setup.answers * block_size(study, stored)
    fit = 20 * setup.answers + 200 * (setup.items * setup.categories) ** 2
    return math.ceil(800 + (block + fit) / 1e6)


def share_out[Task](
    study: Study, tasks: Sequence[tuple[float, Task]], workers: int, where: str
) -> list[list[Task]]:
    """Jobs of about equal seconds: as few as keep the workers busy, since each start costs."""
    total = sum(cost for cost, _ in tasks)
    if study.settings.job_seconds:
        count = math.ceil(total / study.settings.job_seconds)
    else:
        shortest, longest = JOB_SECONDS[where]
        count = min(workers * math.ceil(total / longest / workers), round(total / shortest))
    jobs: list[list[Task]] = [[] for _ in range(min(len(tasks), max(1, count)))]
    loads = [(0.0, number) for number in range(len(jobs))]
    for cost, task in sorted(tasks, key=lambda pair: -pair[0]):
        load, number = loads[0]
        jobs[number].append(task)
        heapq.heapreplace(loads, (load + cost, number))
    return jobs
