"""Turn neighbours into predictions: votes, means, and every K from one search.

A :class:`Pool` holds the training points and finds each query's :class:`Neighbours`. Those are
handed to the targets: ``Labels`` hold a vote among them, ``Values`` take their mean.
:class:`Classifier` and :class:`Regressor` join a pool to its targets, while :func:`vote` and
:func:`average` start from a search that is already done.

There are two rules for ties. Under ``"first"``, equally distant rows are taken in row order and a
tied vote goes to the lowest class. Under ``"share"``, all rows tied at the k-th distance share the
votes that remain, and a tied vote goes to the nearer class, then to the commoner one; the order of
the rows then has no effect, down to the last bit.
"""

from nearkin.learn.labels import encode_labels
from nearkin.learn.neighbours import WEIGHTINGS, Neighbours
from nearkin.learn.pool import Pool
from nearkin.learn.predictors import Classifier, Regressor, average, vote

__all__ = [
    "WEIGHTINGS",
    "Classifier",
    "Neighbours",
    "Pool",
    "Regressor",
    "average",
    "encode_labels",
    "vote",
]
