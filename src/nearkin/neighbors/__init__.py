"""scikit-learn's neighbour estimators, on nearkin's engine.

Change ``from sklearn.neighbors import ...`` to ``from nearkin.neighbors import ...``. Parameters,
attributes and errors stay the same. New here are ``ties``, ``class_weight`` and the two estimators
that choose K from one search.

The estimators only translate: ``search`` turns scikit-learn's metric options into a search, and
:mod:`nearkin.learn` turns its results into predictions.
"""

from nearkin.neighbors.graphs import (
    KNeighborsTransformer,
    RadiusNeighborsTransformer,
    kneighbors_graph,
    radius_neighbors_graph,
)
from nearkin.neighbors.k_nearest import KNeighborsClassifier, KNeighborsRegressor
from nearkin.neighbors.outliers import LocalOutlierFactor
from nearkin.neighbors.queries import NearestNeighbors
from nearkin.neighbors.radius import RadiusNeighborsClassifier, RadiusNeighborsRegressor
from nearkin.neighbors.search.metrics import VALID_METRICS, VALID_METRICS_SPARSE
from nearkin.neighbors.selection import KNeighborsClassifierCV, KNeighborsRegressorCV
from nearkin.neighbors.trees import BallTree, KDTree

__all__ = [
    "VALID_METRICS",
    "VALID_METRICS_SPARSE",
    "BallTree",
    "KDTree",
    "KNeighborsClassifier",
    "KNeighborsClassifierCV",
    "KNeighborsRegressor",
    "KNeighborsRegressorCV",
    "KNeighborsTransformer",
    "LocalOutlierFactor",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
    "kneighbors_graph",
    "radius_neighbors_graph",
]
