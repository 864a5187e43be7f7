"""Counts calls in memory that nnU-Net's workers share, because they make nearly all of them."""

import mmap
import os
import tempfile
from enum import StrEnum
from itertools import product

from .._drop_in.report import OTHER_ARGUMENTS, Counts


class Outcome(StrEnum):
    SERVED = "served"
    ARGUMENTS = OTHER_ARGUMENTS
    ORDER = "an order that is not the default"
    INTEGERS = "an image of integers"
    LABEL_RULE = "an unknown rule for labels"
    PROBABILITIES = "probabilities are wanted"
    RESAMPLER = "a resampler that is not the default"
    LABEL_MANAGER = "a custom label manager"
    VERSION = "a version of nnU-Net that exports in another way"


JOBS = ("images", "labels", "export")
_PLACES = {key: place for place, key in enumerate(product(JOBS, Outcome))}
_BYTES = 8 * len(_PLACES)

with tempfile.TemporaryFile() as _file:
    _file.truncate(_BYTES)
    #: The counts' file, which has no name. Workers inherit the descriptor.
    descriptor = os.dup(_file.fileno())


def _table() -> memoryview:
    """It has no lock, which a killed worker would never release. A collision loses only a count."""
    return memoryview(mmap.mmap(descriptor, _BYTES)).cast("q")


def count(job: str, outcome: str) -> None:
    _table()[_PLACES[job, Outcome(outcome)]] += 1


def report(reset: bool) -> dict[str, Counts]:
    counts, table = {}, _table()
    for job in JOBS:
        found = {o.value: n for o in Outcome if (n := table[_PLACES[job, o]])}
        counts[job] = Counts(served=found.pop(Outcome.SERVED, 0), handed_back=found)
    if reset:
        os.pwrite(descriptor, bytes(_BYTES), 0)
    return counts
