"""Pair documents one to one, so that the distances within pairs add up to little."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from topicmill_kernels.vector.arrays import Doubles, Offsets

UNPAIRED = -1


def pair_across(distances: Doubles) -> Offsets:
    """For each row its column, in the pairing of least total distance."""
    partners = np.full(len(distances), UNPAIRED)
    rows, columns = linear_sum_assignment(distances)
    partners[rows] = columns
    return partners


def pair_within(distances: Doubles) -> Offsets:
    """Each document's partner in the same set. Of an odd number, one has none.

    The best assignment of the set to itself consists of cycles, nearly all of them pairs. If all
    are even, taking every other link is the best pairing. An odd cycle leaves one document over,
    and those go round again. The diagonal of `distances` is overwritten.
    """
    np.fill_diagonal(distances, np.inf)
    partners, left = np.full(len(distances), UNPAIRED), np.arange(len(distances))
    while len(left) > 1:
        among = distances if len(left) == len(distances) else distances[np.ix_(left, left)]
        for cycle in _cycles(linear_sum_assignment(among)[1]):
            firsts, seconds = _alternate_links(left[cycle], distances)
            partners[firsts], partners[seconds] = seconds, firsts
        left = np.flatnonzero(partners == UNPAIRED)
    return partners


def _cycles(following: NDArray[np.intp]) -> list[list[int]]:
    cycles, seen = [], np.zeros(len(following), bool)
    for at in range(len(following)):
        cycle = []
        while not seen[at]:
            seen[at] = True
            cycle.append(at)
            at = following[at]
        if cycle:
            cycles.append(cycle)
    return cycles


def _alternate_links(cycle: Offsets, distances: Doubles) -> tuple[Offsets, Offsets]:
    """Every other link of the cycle, from the start that makes them shortest."""
    turns = (np.roll(cycle, -start)[: len(cycle) // 2 * 2] for start in range(len(cycle)))
    best = min(turns, key=lambda turn: distances[turn[::2], turn[1::2]].sum())
    return best[::2], best[1::2]
