"""A nearest-neighbour model of a raw table, which makes its own choices."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import polars as pl

from nearkin.storage import StrPath
from nearkin.tables.evaluate import Evaluation, evaluate
from nearkin.tables.explain import Explanation
from nearkin.tables.frames import like_input
from nearkin.tables.labelled import read_training
from nearkin.tables.model_file import load_model, save_model
from nearkin.tables.predict import explain_row, predict_batches
from nearkin.tables.read import warn_of
from nearkin.tables.settings import (
    Metric,
    Recipe,
    Scale,
    Settings,
    Task,
    Ties,
    Weights,
    no_progress,
)
from nearkin.tables.training import Training
from nearkin.tables.tune import Curve


class TableModel:
    """Predict one column of a table from the others, by nearest neighbours.

    Numbers, categories, dates and gaps are encoded, identifiers are left out, and whichever of
    `k`, `weights`, `scale` and `metric` is not given is chosen by cross-validation. Wherever a
    method takes a table, it may be a pandas or Polars frame, a 2-D array or the path of a file.

    Parameters
    ----------
    k
        The number of neighbours.
    weights
        "uniform", or "distance" to weight each neighbour by 1/distance.
    scale
        "none", "standard", "minmax", or "relevance": standard, with each column then weighted
        by how much it says about the target.
    metric, p
        As for :class:`nearkin.Index`. Left open, it is Euclidean or Manhattan.
    ties
        "share" lets all rows tied at the k-th distance share the remaining votes. "first" follows
        scikit-learn, and so also defaults to uniform weights and Euclidean distance.
    balanced
        Whether each class counts equally, however few rows it has.
    task
        "classification" or "regression", if the guess from the target's values is wrong.
    features, ignore
        The only columns to use, or columns not to use: names, or numbers counted from 1.
    seed
        Decides which rows are held out, and which are sampled from a large table.

    Examples
    --------
    >>> fruit = pl.DataFrame({
    ...     "grams": [150, 170, 160, 8, 9, None],
    ...     "colour": ["red", "green", "red", "purple", "green", "purple"],
    ...     "fruit": ["apple", "apple", "apple", "grape", "grape", "grape"],
    ... })
    >>> model = TableModel().fit(fruit, target="fruit")
    >>> model.predict(pl.DataFrame({"colour": ["green"], "grams": [140]})).to_dicts()
    [{'prediction': 'apple', 'confidence': 1.0}]
    """

    def __init__(
        self,
        *,
        k: int | None = None,
        weights: Weights | None = None,
        scale: Scale | None = None,
        metric: Metric | None = None,
        p: float | None = None,
        ties: Ties = "share",
        balanced: bool = False,
        task: Task | None = None,
        features: Sequence[str | int] | None = None,
        ignore: Sequence[str | int] = (),
        seed: int = 0,
    ) -> None:
        self.settings = Settings(
            k, weights, scale, metric, p, ties, balanced, task, features, ignore, seed
        )
        self._training: Training | None = None

    def __repr__(self) -> str:
        usual = asdict(Settings())
        given = {key: value for key, value in asdict(self.settings).items() if value != usual[key]}
        return f"TableModel({', '.join(f'{key}={value!r}' for key, value in given.items())})"

    def fit(self, table: Any, target: str | int = "last") -> Self:
        """Learn to predict `target`: a column's name or number (from 1), "first" or "last".

        Examples
        --------
        >>> table = pl.DataFrame({"price": [1.5, 2.5, 9.5], "area": [10, 20, 90]})
        >>> TableModel(k=2).fit(table, "price").recipe.k
        2
        """
        data = read_training(table, target, self.settings, None)
        self._training = Training.learn(data, self.settings, no_progress)
        return self

    def evaluate(self, table: Any, target: str | int = "last", *, test: Any = None) -> Evaluation:
        """Score these settings on `test`, or on 30% of `table` that is held out from training.

        The model itself is left as it was.

        Examples
        --------
        >>> table = pl.DataFrame({"x": [x / 4 for x in range(20)], "side": [0] * 10 + [1] * 10})
        >>> result = TableModel().evaluate(table, "side")
        >>> result.train_rows, result.test_rows, result.baseline
        (14, 6, 0.5)
        """
        return evaluate(table, test, target, self.settings, None, no_progress)

    def predict(self, table: Any) -> Any:
        """Predict the target for each row of a table, whose columns are matched by name.

        Returns
        -------
        frame
            ``prediction``, and either ``confidence`` (the winning class's share of the vote) or
            ``spread`` (the neighbours' standard deviation). It is a pandas frame with the same
            index if `table` is one, and otherwise a Polars frame.

        Warns
        -----
        UserWarning
            For a category that training never saw, or a cell that was read in spite of doubt.

        Examples
        --------
        >>> table = pl.DataFrame({"area": [10, 20, 90], "price": [1.5, 2.5, 9.5]})
        >>> model = TableModel(k=2, weights="uniform").fit(table)
        >>> model.predict(pl.DataFrame({"area": [12]})).to_dicts()
        [{'prediction': 2.0, 'spread': 0.5}]
        """
        notes: list[str] = []
        with self._fitted.schema.open(table, None) as file:
            batches = predict_batches(self._fitted, file, notes.append)
            predictions = pl.concat(added for _, added in batches)
        warn_of(notes)
        return like_input(predictions, table)

    def explain(self, table: Any, row: int = 0) -> Explanation:
        """Show the neighbours behind the prediction for one row, counted from 0.

        Examples
        --------
        >>> table = pl.DataFrame({"area": [10, 20, 90], "price": [1.5, 2.5, 9.5]})
        >>> model = TableModel(k=2, weights="uniform").fit(table)
        >>> model.explain(pl.DataFrame({"area": [18]})).neighbours.rows()
        [(2.5, 20), (1.5, 10)]
        """
        notes: list[str] = []
        with self._fitted.schema.open(table, None) as file:
            why = explain_row(self._fitted, file, operator.index(row), notes.append, first=0)
        warn_of(notes)
        return replace(why, neighbours=like_input(why.neighbours, table))

    def save(self, path: StrPath) -> None:
        """Write the model, training rows included, to a file that :meth:`load` reads.

        Examples
        --------
        >>> import tempfile
        >>> table = pl.DataFrame({"area": [10, 20, 90], "price": [1.5, 2.5, 9.5]})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     TableModel(k=2).fit(table).save(f"{folder}/prices.nearkin")
        ...     TableModel.load(f"{folder}/prices.nearkin")
        TableModel(k=2)
        """
        save_model(self._fitted, path)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a model written by :meth:`save`, or by ``nearkin fit``.

        Examples
        --------
        >>> import tempfile
        >>> table = pl.DataFrame({"area": [10, 20, 90], "price": [1.5, 2.5, 9.5]})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     TableModel(k=1).fit(table).save(f"{folder}/prices.nearkin")
        ...     model = TableModel.load(f"{folder}/prices.nearkin")
        >>> model.predict({"area": [80]})["prediction"].to_list()
        [9.5]
        """
        model = cls()
        model._training = load_model(path)
        model.settings = model._training.learner.settings
        return model

    @property
    def target(self) -> str:
        """The name of the column that is predicted.

        Examples
        --------
        >>> TableModel().fit({"area": [10, 20], "price": [1.5, 2.5]}).target
        'price'
        """
        return self._fitted.schema.target

    @property
    def task(self) -> Task:
        """Whether the model does classification or regression.

        Examples
        --------
        >>> TableModel().fit({"area": [10, 20], "price": [1.5, 2.5]}).task
        'regression'
        """
        return self._fitted.learner.target.task

    @property
    def recipe(self) -> Recipe:
        """The ``k``, ``weights``, ``scale``, ``metric`` and ``p`` in use, given or chosen.

        Examples
        --------
        >>> TableModel().fit({"area": [10, 20], "price": [1.5, 2.5]}).recipe
        Recipe(k=1, weights='uniform', scale='none', metric='euclidean', p=None)
        """
        return self._fitted.learner.recipe

    @property
    def curve(self) -> Curve | None:
        """The cross-validated score of each K, or None if K was given.

        Examples
        --------
        >>> curve = TableModel().fit({"x": [1, 2, 8, 9], "side": ["a", "a", "b", "b"]}).curve
        >>> curve.ks[0], curve.scores["uniform"][0]
        (1, 1.0)
        """
        return self._fitted.curve

    @property
    def features(self) -> dict[str, str]:
        """The columns in use, each with its kind: "number", "date" or "category".

        Examples
        --------
        >>> TableModel().fit({"area": [10, 20], "town": ["A", "B"], "price": [1.5, 2.5]}).features
        {'area': 'number', 'town': 'category'}
        """
        return {feature.name: feature.kind for feature in self._fitted.features}

    @property
    def left_out(self) -> Mapping[str, str]:
        """The columns that were found to be of no use, each with the reason.

        Examples
        --------
        >>> TableModel().fit({"id": [7, 8], "area": [10, 20], "price": [1.5, 2.5]}).left_out
        {'id': 'identifier'}
        """
        return dict(self._fitted.left_out)

    @property
    def notes(self) -> list[str]:
        """Things to know, such as skipped rows or a column that gives the target away.

        Examples
        --------
        >>> TableModel().fit({"area": [10, 20, 90], "price": [1.5, 2.5, None]}).notes
        ["Skipped 1 row of the table with no 'price'."]
        """
        return list(self._fitted.notes)

    @property
    def _fitted(self) -> Training:
        if self._training is None:
            raise ValueError("this TableModel has not been fitted: call fit or load first")
        return self._training
