"""Semi-supervised classification."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from graphreg._checks import is_pandas
from graphreg._estimators import decision, targets
from graphreg._estimators.base import GraphEstimator
from graphreg._estimators.candidates import Table
from graphreg._estimators.reach import Reach
from graphreg._execution import Progress
from graphreg._methods import check_prior, class_mass_normalize

# The model's own confidence counts as this many held-out labels.
_WEIGHT_OF_CONFIDENCE = 20


class GraphClassifier(ClassifierMixin, GraphEstimator):  # type: ignore[misc]
    """Classify every point from a few labels, with nothing to tune.

    Parameters
    ----------
    method : str
        "auto" averages over graphs, powers of the Laplacian and amounts of regularization by how
        well each predicts held-out labels, and then moves the classes' borders to where the graph
        is thin. Or name one method: "tikhonov", "interpolate", "harmonic", "iterated_laplacian",
        "poisson", "p_voltages" or "p_laplace".
    class_prior : array_like, dict or Series, optional
        The classes' sizes or shares, if you know them, in the order of `classes_`. "auto" holds the
        predictions to them, and a named method uses class mass normalisation.
    affinity : {"knn", "precomputed"}
        Whether an array X holds features or is an adjacency matrix.
    n_neighbors : int, optional
        By default "auto" weighs 10 against 50, and a named method uses 10. Few points get fewer.
    metric : {"auto", "euclidean", "cosine"}
        "auto" is cosine for wide sparse rows of text, such as TF-IDF, and otherwise Euclidean.
    unlabeled : object
        What marks an unlabelled row, besides missing entries. "auto" is -1 or "-1", unless y has
        missing entries, is a dict that leaves rows out, or is exactly {-1, +1}. None is nothing.
    gamma, smoothness, mean_zero, power, mu, p, exponent
        For the named methods that take them. `smoothness` is ``Laplacian()`` by default.
    solver_options : dict, optional
        `tol`, `max_iter` and `solver` for a named method.
    n_jobs, progress
        As in `tikhonov`.

    Attributes
    ----------
    classes_ : ndarray of shape (c,)
    transduction_ : ndarray of shape (n,)
        Each row's class. Given labels are kept.
    label_distributions_ : ndarray of shape (n, c)
        Probabilities, which "auto" calibrates on held-out labels.
    reached_ : ndarray of bool
        False in components of a given graph that have no label. They get the classes' shares.
    graph_ : Graph
        The graph that counted most.
    selection_ : list of dict
        Each model that "auto" tried, with its held-out loss and its weight.

    Examples
    --------
    >>> import graphreg as gr, numpy as np
    >>> from sklearn.datasets import make_moons
    >>> X, truth = make_moons(300, noise=0.05, random_state=0)
    >>> y = np.where(np.arange(300) < 4, truth, -1)
    >>> float(np.mean(gr.GraphClassifier().fit(X, y).transduction_ == truth))
    1.0
    """

    _error: float | None

    def __init__(
        self,
        method: str = "auto",
        class_prior: Any = None,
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
        self.class_prior = class_prior
        super().__init__(
            method,
            affinity=affinity,
            n_neighbors=n_neighbors,
            metric=metric,
            unlabeled=unlabeled,
            gamma=gamma,
            smoothness=smoothness,
            mean_zero=mean_zero,
            power=power,
            mu=mu,
            p=p,
            exponent=exponent,
            solver_options=solver_options,
            n_jobs=n_jobs,
            progress=progress,
        )

    def predict_proba(self, X: Any) -> Table:
        """Return new points' probabilities, as a weighted mean over their nearest fitted points.

        After a fit on a graph, X is their affinities to its vertices, or the `Graph` itself.
        """
        check_is_fitted(self)
        return np.minimum(self._induce(X, self.label_distributions_), 1)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return new points' classes. X is as in `predict_proba`."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the labelled rows of y."""
        check_is_fitted(self)
        labels, predicted, weights = self._labelled_part(
            X, y, sample_weight, self._marker_for_scoring()
        )
        if isinstance(labels[0], str) != isinstance(predicted[0], str):
            raise ValueError(
                f"y holds {labels.item(0)!r}, but the classes are like {predicted.item(0)!r}"
            )
        return float(np.average(labels == predicted, weights=weights))

    @property
    def estimated_error_(self) -> float:
        """The share of the unlabelled rows that the model expects to have wrong."""
        check_is_fitted(self)
        if self._error is None:
            wrong = self._held_out_targets().argmax(axis=1) != self._targets()[1]
            self._error = float(wrong.mean())
        return self._error

    def _read(self, y: Any, unlabeled: object) -> targets.Labelled:
        return targets.read_classes(y, unlabeled)

    def _marker_for_scoring(self) -> object:
        """A test set may look unlike the training set, so what -1 meant there decides."""
        if not targets.is_auto(self.unlabeled):
            return self.unlabeled
        classes = self.classes_.tolist()
        return None if -1 in classes or "-1" in classes else targets.MINUS_ONE

    def _joined(self, old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
        if old.dtype.kind in "biu" and new.dtype.kind in "biuf" and np.isin(new, old).all():
            new = new.astype(old.dtype)
        if old.dtype.kind == new.dtype.kind:
            return np.concatenate([old, new])
        return targets.class_array(np.concatenate([old.astype(object), new.astype(object)]))

    def _targets(self) -> tuple[Table, decision.Codes]:
        classes, codes = np.unique(self._labels, return_inverse=True)
        return (codes[:, None] == np.arange(len(classes))).astype(float), codes

    def _known_shares(self) -> Table | None:
        prior = self._settings["class_prior"]
        if isinstance(prior, Mapping) or is_pandas(prior, "Series"):
            if absent := [c for c in self.classes_.tolist() if c not in prior]:
                raise ValueError(f"class_prior has no entry for the class {absent[0]!r}")
            prior = [prior[c] for c in self.classes_.tolist()]
        return None if prior is None else check_prior("class_prior", prior, len(self.classes_))

    def _decide(self, scores: Table) -> None:
        self.classes_: NDArray[Any] = np.unique(self._labels)
        values, codes = self._targets()
        self._error = None
        if self._selection is None:
            table = self._of_named_method(scores, self._vertices, values)
        else:
            reach, known = self._selection.reach, self._known_shares()
            scores = reach.within(scores) - values.mean(axis=0)
            vertices = reach.positions(self._vertices)
            probabilities = self._calibrated(scores, vertices, codes, known)
            table = _completed(probabilities, vertices, values, reach, known)
        self._fill_remote(table)
        self.label_distributions_: Table = table
        self.transduction_ = self.classes_[table.argmax(axis=1)]

    def _of_named_method(self, scores: Table, vertices: NDArray[np.intp], values: Table) -> Table:
        reach, known = Reach(self.graph_, vertices), self._known_shares()
        scores, vertices = reach.within(scores), reach.positions(vertices)
        if self._settings["method"] == "poisson":
            components = self.graph_.components[reach.mask]
            scores = decision.from_poisson(scores, components, vertices, values)
        probabilities, free = scores.clip(0) + 1e-300, _others(vertices, len(scores))
        if known is not None and free.any():
            probabilities[free] = class_mass_normalize(probabilities[free], known) + 1e-300
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return _completed(probabilities, vertices, values, reach, known)

    def _calibrated(
        self, scores: Table, vertices: NDArray[np.intp], codes: decision.Codes, known: Table | None
    ) -> Table:
        assert self._selection is not None
        free = _others(vertices, len(scores))
        held_out, shares = self._selection.held_out, decision.smoothed_shares(codes)
        sharpness = decision.fit_sharpness(held_out, codes, shares)
        offsets = np.log(shares) - np.log(shares).mean()
        logits = sharpness * scores + offsets
        self._held_out = softmax(sharpness * held_out + offsets, axis=1)

        counted, tests = decision.mistakes(self._held_out, codes), decision.testable(codes).sum()
        # The blend was chosen on these labels, which flatters it by about a standard error.
        mistakes = counted + np.sqrt(counted * (1 - counted / max(tests, 1)))
        sample = logits[free][:: 1 + len(logits) // 2000] if free.any() else logits
        doubt = 1 - softmax(sample, axis=1).max(axis=1).mean()
        error = (mistakes + _WEIGHT_OF_CONFIDENCE * doubt) / (tests + _WEIGHT_OF_CONFIDENCE)
        unreached = np.count_nonzero(~self.reached_) / max(len(self.reached_) - len(codes), 1)
        self._error = float((1 - unreached) * error + unreached * (1 - shares.max()))
        if not free.any():
            return softmax(logits, axis=1)
        scale = sharpness * scores.std() + 1e-100
        refined = decision.refine(
            self._selection.diffusion, logits, scale, vertices, codes, free, known
        )
        return decision.probabilities(logits, refined, 1 - error, free)

    def _from_the_rest(self, table: Table, among: NDArray[np.bool_]) -> Table:
        """The others' classes name the winners, or a label would outvote an equal neighbour."""
        votes = table.argmax(axis=1)[:, None] == np.arange(table.shape[1])
        shares, votes = np.hsplit(super()._from_the_rest(np.hstack([table, votes]), among), 2)
        return decision.with_winners(shares / shares.sum(axis=1)[:, None], votes.argmax(axis=1))

    def _doubt(self) -> Table:
        return 1 - self.label_distributions_.max(axis=1)

    def _surprise(self) -> Table:
        """Above 1 where another class is ten times as likely as the given one."""
        held_out, codes = self._held_out_targets().clip(1e-12), self._targets()[1]
        odds = held_out.max(axis=1) / held_out[np.arange(len(codes)), codes]
        return np.log10(odds) * decision.testable(codes)


def _others(vertices: NDArray[np.intp], n: int) -> NDArray[np.bool_]:
    return np.bincount(vertices, minlength=n) == 0


def _completed(
    table: Table, vertices: NDArray[np.intp], labels: Table, reach: Reach, known: Table | None
) -> Table:
    """Probabilities within reach, with the labels put back and the classes' shares elsewhere."""
    table[vertices] = labels
    return reach.extended(table, table.mean(axis=0) if known is None else known)
