"""SciPy's kd-tree interface on nearkin's engine: change the import and keep the code.

``tree`` holds the two classes. ``arguments`` reads SciPy's arguments, ``hits`` puts a radius
search into SciPy's containers, and ``counting`` counts pairs.
"""

from nearkin.spatial.tree import KDTree, cKDTree

__all__ = ["KDTree", "cKDTree"]
