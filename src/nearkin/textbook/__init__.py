"""The kd-tree as books draw it, in plain Python, with a record of every step of a search.

It is for reading and teaching. :class:`nearkin.Index` gives the same answers far faster.

- ``tree`` builds the tree, and ``search`` searches it: those two hold the whole algorithm.
- ``steps`` names the events of a search, and ``words`` turns them into sentences.
- ``distance`` measures, and ``points`` takes points from arrays, typed text or tables.

Examples
--------
>>> tree = KDTree([(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)])
>>> tree.query((3, 4.5)).points
[(2.0, 3.0)]
"""

from nearkin.textbook.node import Node
from nearkin.textbook.points import parse_points
from nearkin.textbook.search import Search
from nearkin.textbook.steps import Backtrack, Cross, Descend, Keep, Measure, Prune, Step
from nearkin.textbook.tree import KDTree

__all__ = [
    "Backtrack",
    "Cross",
    "Descend",
    "KDTree",
    "Keep",
    "Measure",
    "Node",
    "Prune",
    "Search",
    "Step",
    "parse_points",
]
