"""Count votes outward from each query, naming a winner at each k on the way."""

import math
from typing import NamedTuple

import numpy as np

from nearkin.engine.compile import inline, kernel
from nearkin.learn.arrays import Floats, Integers
from nearkin.learn.neighbours import measure_shell

# Shared votes are fractions, so totals that are equal on paper can differ in the last bits.
ROUNDING = 1e-13


class Ballots(NamedTuple):
    """Neighbours as voters: each entry is ``sizes`` rows of one class at one distance."""

    distances: Floats
    codes: Integers
    offsets: Integers
    sizes: Integers
    weights: Floats
    shared: bool
    own_codes: Integers  # the class of each query that is a left-out training row, else -1


class Classes(NamedTuple):
    """What is known of each class from the whole training set."""

    sizes: Integers
    weights: Floats
    weights_less_one: Floats  # with one of the class's rows left out


class _Count(NamedTuple):
    """One query's running totals, by class."""

    standing: Integers  # the classes met so far, in order of meeting
    nearest: Floats  # the distance at which each was met; negative until then
    in_shell: Floats  # rows in the current shell; the next three cover the shells inside it
    rows: Floats
    votes: Floats
    distance: Floats
    score: Floats  # working space for choosing the winner


def elect(ballots: Ballots, classes: Classes, ks: Integers, probabilities: Floats) -> Integers:
    """Return the winners, (queries, ks). Fill ``probabilities`` too, unless it is empty."""
    winners = np.empty((len(ballots.offsets) - 1, len(ks)), np.int64)
    totals = np.zeros((6, len(classes.sizes)))
    totals[0] = -1
    count = _Count(np.empty(len(classes.sizes), np.int64), *totals)
    _elect(ballots, classes, ks, count, winners, probabilities)
    return winners


@kernel
def _elect(
    ballots: Ballots,
    classes: Classes,
    ks: Integers,
    count: _Count,
    winners: Integers,
    probabilities: Floats,
) -> None:
    for query in range(len(winners)):
        start, stop = ballots.offsets[query], ballots.offsets[query + 1]
        own = ballots.own_codes[query]
        met = inside = step = 0
        while start < stop and step < len(ks):
            end, rows = measure_shell(ballots.distances, ballots.sizes, ballots.shared, start, stop)
            distance, weight = ballots.distances[start], ballots.weights[start]
            met = _open_shell(ballots, start, end, count, met)
            while step < len(ks) and (ks[step] <= inside + rows or end == stop):
                portion = min(ks[step] - inside, rows) / rows
                winner, level = _lead(classes, own, count, met, portion * weight, ballots.shared)
                if len(probabilities):
                    _normalise(count, met, probabilities[query])
                if level > 1:
                    winner = _break_tie(classes, own, count, met, winner, portion, distance)
                winners[query, step] = winner
                step += 1
            _close_shell(ballots, start, end, count)
            start, inside = end, inside + rows
        for unreached in range(step, len(ks)):
            winners[query, unreached] = -1
        for place in range(met):
            code = count.standing[place]
            count.nearest[code] = -1
            count.rows[code] = count.votes[code] = count.distance[code] = 0


@inline
def _open_shell(ballots: Ballots, start: int, end: int, count: _Count, met: int) -> int:
    """Count the shell's rows by class. Whole numbers add up the same in any order."""
    for entry in range(start, end):
        code = ballots.codes[entry]
        count.in_shell[code] += ballots.sizes[entry]
        if count.nearest[code] < 0 and ballots.sizes[entry] > 0:
            count.nearest[code] = abs(ballots.distances[entry])
            count.standing[met] = code
            met += 1
    return met


@inline
def _close_shell(ballots: Ballots, start: int, end: int, count: _Count) -> None:
    for entry in range(start, end):
        code = ballots.codes[entry]
        rows = count.in_shell[code]
        count.rows[code] += rows
        count.votes[code] += rows * ballots.weights[start]
        count.distance[code] += rows * ballots.distances[start]
        count.in_shell[code] = 0


@inline
def _lead(
    classes: Classes, own: int, count: _Count, met: int, shell_weight: float, shared: bool
) -> tuple[int, int]:
    """Score the classes. Return the lowest with the top score, and how many are level with it."""
    leader, top = -1, 0.0
    for place in range(met):
        code = count.standing[place]
        weight = classes.weights_less_one[code] if code == own else classes.weights[code]
        score = (count.votes[code] + count.in_shell[code] * shell_weight) * weight
        count.score[code] = score
        if score > top or (score == top and code < leader):
            leader, top = code, score
    level = 0
    if shared and leader >= 0:
        for place in range(met):
            level += count.score[count.standing[place]] >= top * (1 - ROUNDING)
    return leader, level


@inline
def _break_tie(
    classes: Classes, own: int, count: _Count, met: int, leader: int, portion: float, edge: float
) -> int:
    """Prefer the lower mean distance, then the commoner class, then the nearest single voter."""
    enough, least = count.score[leader] * (1 - ROUNDING), math.inf
    for place in range(met):
        code = count.standing[place]
        mean = math.nan
        if count.score[code] >= enough:
            rows = count.in_shell[code] * portion
            mean = (count.distance[code] + rows * edge) / (count.rows[code] + rows)
            least = min(least, mean)
        count.score[code] = mean
    best = (met, math.inf, leader)  # any standing class beats this
    for place in range(met):
        code = count.standing[place]
        if count.score[code] <= least * (1 + ROUNDING):
            rank = ((code == own) - classes.sizes[code], count.nearest[code], code)
            if rank < best:
                best = rank
    return best[2]


@inline
def _normalise(count: _Count, met: int, probabilities: Floats) -> None:
    # Sum in class order: the order of meeting depends on the order of the rows.
    for place in range(met):
        code = count.standing[place]
        probabilities[code] = count.score[code]
    total = 0.0
    for code in range(len(probabilities)):
        total += probabilities[code]
    if total != 0:
        for place in range(met):
            probabilities[count.standing[place]] /= total
