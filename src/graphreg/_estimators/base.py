"""What the classifier and the regressor share: input, the fit's course, and the labelling loop."""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from graphreg import bounds
from graphreg._blas import single_threaded_blas
from graphreg._checks import (
    check_choice,
    check_integer,
    check_pickle_format,
    is_networkx,
    is_pandas,
)
from graphreg._estimators import neighborhoods, points, scalings, targets
from graphreg._estimators.candidates import Table
from graphreg._estimators.decision import Codes
from graphreg._estimators.diffusion import Diffusion
from graphreg._estimators.named import METHODS, named_method
from graphreg._estimators.neighborhoods import Neighborhood
from graphreg._estimators.reach import Reach
from graphreg._estimators.refits import cross_validate, quietly
from graphreg._estimators.remote import from_the_rest
from graphreg._estimators.selection import Selection
from graphreg._estimators.suggestions import most_worth_labelling
from graphreg._execution import Progress, Reporter, reporter, stretch
from graphreg._graph import Graph
from graphreg._labels import in_step, read_vertices
from graphreg._solution import UnreachedWarning

_PICKLE_FORMAT = 1


class GraphEstimator(BaseEstimator, ABC):  # type: ignore[misc]
    """Subclasses turn `_labels` into columns of targets, and smoothed columns into an answer."""

    _outputs: list[Any] | None = None  # the columns of y, if it was a DataFrame

    def __init__(
        self,
        method: str = "auto",
        *,
        affinity: str = "knn",
        n_neighbors: int | None = None,
        metric: str = "auto",
        unlabeled: object = "auto",
        gamma: float = 1e-3,
        smoothness: Any = None,
        mean_zero: bool = True,
        power: int = 2,
        mu: float = 1e-3,
        p: float = 1.4,
        exponent: float = 3.0,
        solver_options: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> None:
        self.method, self.affinity, self.n_neighbors = method, affinity, n_neighbors
        self.metric, self.unlabeled = metric, unlabeled
        self.gamma, self.smoothness, self.mean_zero = gamma, smoothness, mean_zero
        self.power, self.mu, self.p, self.exponent = power, mu, p, exponent
        self.solver_options, self.n_jobs, self.progress = solver_options, n_jobs, progress

    @abstractmethod
    def predict(self, X: Any) -> NDArray[Any]:
        """Return the answers for new points."""

    @abstractmethod
    def _read(self, y: Any, unlabeled: object) -> targets.Labelled:
        """Find the labelled rows of y."""

    @abstractmethod
    def _joined(self, old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
        """Concatenate two arrays of labels, or refuse if they do not go together."""

    @abstractmethod
    def _targets(self) -> tuple[Table, Codes | None]:
        """`_labels` as columns to smooth and, if they are classes, as codes."""

    @abstractmethod
    def _decide(self, scores: Table) -> None:
        """Set the fitted answers from the smoothed columns, which it may overwrite."""

    @abstractmethod
    def _doubt(self) -> Table:
        """How unsure each vertex's answer is, from 0 to 1."""

    @abstractmethod
    def _surprise(self) -> Table:
        """How strongly the other labels contradict each one. Above 1 is suspicious."""

    def fit(self, X: Any, y: Any) -> Self:
        """Fill in the unlabelled rows of y.

        Parameters
        ----------
        X : array_like, sparse matrix, DataFrame or Graph
            Features, one point a row; or an adjacency matrix if `affinity` is "precomputed".
        y : array_like with a row for each point
            NaN, None, `pd.NA` and masked entries are unlabelled; see also `unlabeled`. On a graph
            with names, a Series or DataFrame is aligned by its index, and may omit vertices. So
            may a dict, whose keys are names, or else row numbers.
        """
        # The work is done on a copy, so that a failure leaves an earlier fit whole.
        work = type(self).__new__(type(self))
        work.__dict__.update(self.get_params(deep=False))
        with reporter(self.progress) as report, single_threaded_blas():
            work._fit(X, y, report)
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        self.__dict__.update(vars(work))
        if not self.reached_.all():
            warnings.warn(
                f"{np.count_nonzero(~self.reached_)} of {len(self.reached_)} vertices are in "
                "components without a label, so they get the average answer; see reached_",
                UnreachedWarning,
                stacklevel=2,
            )
        return self

    def add_labels(self, vertices: Any, labels: Any) -> Self:
        """Label more rows, or correct some, at a fraction of the cost of `fit`.

        The graphs and the method are kept. So is what `method="auto"` chose, until the labels grow
        by a quarter, reach another component or no longer suit it.

        Parameters
        ----------
        vertices : array_like of shape (k,)
            Row numbers, or names on a graph that has them.
        labels : array_like with a row for each
            On a graph with names, a Series or DataFrame is aligned by its index.
        """
        check_is_fitted(self)
        new = read_vertices(self.graph_, vertices)
        if not len(new) and not len(labels):
            return self
        found = self._read(labels, targets.Markers(self._markers))
        if found.length != len(new) or len(found.rows) != len(new):
            raise ValueError(
                f"labels needs a label for each of the {len(new)} vertices; got {found.length} "
                f"rows, of which {found.length - len(found.rows)} are marked as unlabelled"
            )
        if len(np.unique(new)) != len(new):
            repeated = self.graph_._as_given(np.flatnonzero(np.bincount(new) > 1)).item(0)
            raise ValueError(f"vertices repeats {repeated!r}; pass each once")
        if targets.is_aligned(self.graph_, labels) and not in_step(vertices, labels):
            indexed = targets.place(self.graph_, len(self.reached_), labels, found)
            if set(indexed) != set(new):
                raise ValueError("labels is not indexed by these vertices; pass labels.to_numpy()")
            new = indexed.astype(new.dtype)
        kept = ~np.isin(self._vertices, new)
        work = type(self).__new__(type(self))
        work.__dict__.update(vars(self))
        work._vertices = np.concatenate([self._vertices[kept], new])
        work._labels = self._joined(self._labels[kept], found.labels)
        if not kept.all():
            work._selection = None
        with reporter(self.progress) as report, single_threaded_blas():
            work._learn(report)
        self.__dict__.update(vars(work))
        return self

    def suggest(self, count: int = 1) -> NDArray[Any]:
        """Return the unlabelled rows most worth labelling next, best first.

        They lie in uncertain regions, far from the labels and from each other. On a graph with
        names, these are names.
        """
        check_is_fitted(self)
        diffusion = Diffusion(self._neighborhoods[0].graph, self.n_jobs)
        count = check_integer("count", count, 1)
        return self.graph_._as_given(
            most_worth_labelling(diffusion, self._doubt(), self._vertices, count)
        )

    def suspicious_labels(self) -> NDArray[Any]:
        """Return the labelled rows that the other labels contradict, the least believable first."""
        check_is_fitted(self)
        surprise = self._surprise()
        order = np.argsort(-surprise, kind="stable")
        return self.graph_._as_given(self._vertices[order[surprise[order] > 1]])

    def certify(self, *, delta: float = 0.1) -> bounds.Certificate:
        """Return the generalization bound of a model fitted with ``method="tikhonov"``."""
        check_is_fitted(self)
        if self._settings["method"] != "tikhonov" or not self._settings["mean_zero"]:
            raise ValueError('the bound holds only for method="tikhonov" with mean_zero=True')
        options = named_method(self._settings)[1]
        del options["mean_zero"]
        values = self._targets()[0]
        values = values[:, 0] if values.shape[1] == 1 else values
        return bounds.certify(
            self.graph_._unnamed(), self._vertices, values, delta=delta, **options
        )

    def _fit(self, X: Any, y: Any, report: Reporter) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("affinity", self.affinity, ("knn", "precomputed"))
        check_choice("metric", self.metric, ("auto", "euclidean", "cosine"))
        if self.n_neighbors is not None:
            check_integer("n_neighbors", self.n_neighbors, 1)
        X = self._graph_or_points(X)
        n = X.n_vertices if isinstance(X, Graph) else X.shape[0]
        # What follows a fit must not depend on a later `set_params`.
        self._settings = self.get_params(deep=False)
        del self._settings["progress"]
        self._outputs = list(y.columns) if is_pandas(y, "DataFrame") else None
        found = self._read(y, targets.marker_for(y, n, self.unlabeled))
        vertices = targets.place(X, n, y, found)
        order = np.argsort(vertices)
        self._vertices, self._labels = vertices[order], found.labels[order]
        self._markers = tuple(found.markers)
        self._selection: Selection | None = None
        if isinstance(X, Graph):
            self._neighborhoods = [Neighborhood(X)]
        else:
            self._is_text = self.metric == "auto" and points.is_text(X)
            self._neighborhoods = neighborhoods.of_features(
                points.with_word_for_empty(X) if self._is_text else X,
                self.n_neighbors,
                "cosine" if self._is_text or self.metric == "cosine" else "euclidean",
                self.method == "auto",
                self.n_jobs,
                stretch(report, 0, 0.4),
            )
        self._learn(stretch(report, 0.4, 1))

    def _learn(self, report: Reporter) -> None:
        values, codes = self._targets()
        best = self._neighborhoods[0]
        self._held_out: Table | None = None
        if self._settings["method"] == "auto":
            scores, self._held_out = self._blend(self._vertices, values, codes, report)
        else:
            function, options = named_method(self._settings)
            scores = quietly(
                function, best.graph, self._vertices, values, **options, progress=report
            )
        self.selection_: list[dict[str, Any]] = []
        if self._selection is not None:
            best, self.selection_ = self._selection.best, self._selection.table
        self.graph_, self._index, self._column_scales = best.graph, best.index, best.column_scales
        self.reached_ = Reach(self.graph_, self._vertices).mask
        self._decide(scores)

    def _blend(
        self, vertices: NDArray[np.intp], values: Table, codes: Codes | None, report: Reporter
    ) -> tuple[Table, Table]:
        """Return the scores of `method="auto"`, and its held-out predictions of the labels."""
        if (values == values[0]).all():
            return np.tile(values[0], (self._neighborhoods[0].graph.n_vertices, 1)), values
        mean = values.mean(axis=0)
        unit = 1 if codes is not None else np.maximum(np.abs(values - mean).max(axis=0), 1e-300)
        centred = (values - mean) / unit

        furthest = 0.0

        def choosing(fraction: float) -> None:
            nonlocal furthest  # An update may give way to a new choice, which starts over.
            furthest = max(furthest, fraction)
            report("choosing", 0.9 * furthest)

        if self._selection is None or not self._selection.update(vertices, centred, choosing):
            has_sizes = self._settings.get("class_prior") is not None
            self._selection = Selection(
                self._neighborhoods, vertices, centred, codes, has_sizes, self.n_jobs, choosing
            )
        scores = self._selection.reach.extended(mean + unit * self._selection.scores, mean)
        return scores, mean + unit * self._selection.held_out

    def _of_named_method(self, scores: Table, vertices: NDArray[np.intp], values: Table) -> Table:
        """The answers that its scores for these labels stand for."""
        return scores

    def _from_the_rest(self, table: Table, among: NDArray[np.bool_]) -> Table:
        return from_the_rest(self.graph_, table, among, self.n_jobs)

    def _fill_remote(self, table: Table) -> None:
        """Overwrite the answers that the labels do not bear out."""
        if self._selection is not None and (remote := self._selection.remote).any():
            table[remote] = self._from_the_rest(table, remote)
        if self._index is not None and self._is_text:
            empty = points.empty_documents(self._index._points)
            if not np.isin(empty, self._vertices).any():
                table[empty] = table[self._vertices].mean(axis=0)

    def _held_out_targets(self) -> Table:
        """Each label as predicted without it. For a named method, that costs ten more fits."""
        if self._held_out is None:
            values, vertices = self._targets()[0], self._vertices
            function, options = named_method(self._settings)

            def predict(rows: NDArray[np.intp]) -> Table:
                scores = quietly(function, self.graph_, vertices[rows], values[rows], **options)
                return self._of_named_method(scores, vertices[rows], values[rows])

            self._held_out = cross_validate(predict, vertices, values, int(self.reached_.sum()))
        return self._held_out

    def _induce(self, X: Any, table: Table) -> Table:
        """Carry a row for each vertex over to new points."""
        check_is_fitted(self)
        if isinstance(X, Graph):
            if X._core is not self.graph_._core and (
                X.n_vertices != len(table) or (X.adjacency != self.graph_.adjacency).nnz
            ):
                raise ValueError("X is not the graph that was fitted; fit on it instead")
            return table.copy()
        default = table[self._vertices].mean(axis=0)
        if self._index is None:
            ties = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
            check_non_negative(ties, "X, the new points' affinities to the fitted ones")
        else:
            new = points.checked(self, X, reset=False)
            if self._is_text:
                new = points.with_word_for_empty(new)
            new = scalings.scaled(new, self._column_scales)
            ties = neighborhoods.attach(self._index, new, self._is_text, self.n_jobs)
            ties, table = neighborhoods.with_copies_pooled(self._index, ties, table)
        return neighborhoods.average(ties, table, default)

    def _graph_or_points(self, X: Any) -> Any:
        if not isinstance(X, Graph) and (self.affinity == "precomputed" or is_networkx(X)):
            validate_data(self, X, skip_check_array=True)
            X = Graph(X, n_jobs=self.n_jobs)
        if isinstance(X, Graph):
            self.n_features_in_ = X.n_vertices
            return X
        X = points.checked(self, X, reset=True)
        if points.is_like_adjacency(X):
            warnings.warn(
                "X is square and symmetric, but its rows are read as features; for an adjacency "
                'matrix pass affinity="precomputed"',
                UserWarning,
                stacklevel=4,
            )
        return X

    def _labelled_part(
        self, X: Any, y: Any, sample_weight: Any, unlabeled: object
    ) -> tuple[Any, Any, Any]:
        """The labels in y, their predictions and their weights, for `score`."""
        predicted = self.predict(X)
        found = self._read(y, unlabeled)
        vertices = targets.place(X, len(predicted), y, found)
        weights = np.ones(found.length) if sample_weight is None else np.asarray(sample_weight)
        if weights.shape != (found.length,):
            raise ValueError(
                f"sample_weight needs an entry for each of y's {found.length} rows; got shape "
                f"{weights.shape}"
            )
        return found.labels, predicted[vertices], weights[found.rows]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.affinity == "precomputed"
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self), format=_PICKLE_FORMAT)
        if "_neighborhoods" in state:
            state["_neighborhoods"] = [vars(n) for n in self._neighborhoods]
            state["_selection"] = None
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_format("estimator", state["format"], _PICKLE_FORMAT)
        added = {"solver_options": None}  # since release 0.1.0
        self.__dict__.update(added | state)
        del self.__dict__["format"]
        if "_neighborhoods" in state:
            self._settings = added | self._settings
            self._neighborhoods = [Neighborhood(**fields) for fields in state["_neighborhoods"]]
