"""SciPy's kd-tree interface on nearkin's engine: change the import and keep the code.

``tree`` holds the two classes. ``arguments`` reads SciPy's arguments, ``pairs`` finds the pairs
within a radius, ``containers`` returns them as SciPy does, and ``counting`` counts them.
"""

from nearkin.spatial.tree import KDTree, cKDTree

__all__ = ["KDTree", "cKDTree"]
