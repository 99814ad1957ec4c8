"""Pictures of trees, searches and models, on Matplotlib.

Each drawing function takes an optional ``ax`` and returns the Axes that it drew on; without one
it opens a pyplot figure. :func:`overview` and :func:`animation` lay out a figure of their own,
and :func:`save` writes any of these to a file.

Examples
--------
>>> from nearkin.textbook import KDTree
>>> tree = KDTree([(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)])
>>> figure, (left, right) = panels(2)
>>> partition(tree, ax=left) is left, tree_diagram(tree, ax=right) is right
(True, True)
"""

from nearkin.plot.diagram import tree_diagram
from nearkin.plot.files import picture_format, save
from nearkin.plot.images import image_neighbours
from nearkin.plot.plane import partition, search
from nearkin.plot.regions import decision_regions
from nearkin.plot.scores import confusion_matrix, k_curve, predicted_against_true
from nearkin.plot.story import animation, overview
from nearkin.plot.style import panels

__all__ = [
    "animation",
    "confusion_matrix",
    "decision_regions",
    "image_neighbours",
    "k_curve",
    "overview",
    "panels",
    "partition",
    "picture_format",
    "predicted_against_true",
    "save",
    "search",
    "tree_diagram",
]
