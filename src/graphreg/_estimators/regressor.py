"""Semi-supervised regression."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from graphreg._checks import check_positive
from graphreg._estimators import targets
from graphreg._estimators.base import GraphEstimator
from graphreg._estimators.candidates import Table
from graphreg._estimators.decision import Codes
from graphreg._estimators.reach import Reach
from graphreg._execution import Reporter
from graphreg._labels import with_columns

# A label is suspicious this many robust standard deviations from its held-out prediction.
_SUSPICIOUS = 5
# How far "auto" may go beyond many labels, as a share of their range.
_OVERSHOOT = 0.1


class GraphRegressor(RegressorMixin, GraphEstimator):  # type: ignore[misc]
    """Predict one or several values at every point from a few labels, with nothing to tune.

    The parameters are those of `GraphClassifier`, without `class_prior`. Here -1 is a value: by
    default only missing entries mark a row as unlabelled. Each output gets its own blend.

    Attributes
    ----------
    transduction_ : ndarray of the shape of y
        Each row's values. With "auto", given labels are kept.
    reached_ : ndarray of bool
        False in components of a given graph that have no label. They get the labels' mean.
    graph_, selection_
        As in `GraphClassifier`.

    Examples
    --------
    >>> import graphreg as gr, numpy as np
    >>> x = np.linspace(0, 6, 300)
    >>> y = np.where(np.arange(300) % 23 == 0, np.sin(x), np.nan)
    >>> model = gr.GraphRegressor().fit(x[:, None], y)
    >>> bool(np.abs(model.transduction_ - np.sin(x)).max() < 0.1)
    True
    """

    def predict(self, X: Any) -> Table:
        """Return new points' values, as a weighted mean over their nearest fitted points.

        After a fit on a graph, X is their affinities to its vertices, or the `Graph` itself.
        """
        check_is_fitted(self)
        fitted = self.transduction_
        return self._induce(X, fitted.reshape(len(fitted), -1)).reshape(-1, *fitted.shape[1:])

    def predict_interval(self, X: Any = None, coverage: float = 0.9) -> tuple[Table, Table]:
        """Return lower and upper limits for new points, or by default for the fitted rows.

        Their width is a quantile of the labels' held-out errors. So on average they hold the share
        `coverage` of the rows, if the labelled rows are like the rest. With fewer than
        ``coverage / (1 - coverage)`` labels, no finite interval can promise that.
        """
        check_is_fitted(self)
        if check_positive("coverage", coverage) >= 1:
            raise ValueError(f"coverage must be below 1; got {coverage}")
        errors = np.abs(self._residuals())
        width = np.quantile(errors, coverage, axis=0, method="weibull")
        width = width + (np.inf if coverage * (len(errors) + 1) > len(errors) + 1e-9 else 0)
        centre = self.transduction_ if X is None else self.predict(X)
        return centre - width, centre + width

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R^2 on the labelled rows of y."""
        labels, predicted, weights = self._labelled_part(X, y, sample_weight, self.unlabeled)
        unit = np.abs(labels).max() or 1.0  # The squares must not overflow or vanish.
        return float(r2_score(labels / unit, predicted / unit, sample_weight=weights))

    @property
    def estimated_error_(self) -> Any:
        """The root mean square of the labels' held-out errors, for each output."""
        check_is_fitted(self)
        return np.hypot.reduce(np.abs(self._residuals()), axis=0) / len(self._labels) ** 0.5

    def _residuals(self) -> Table:
        return self._labels - self._held_out_targets().reshape(self._labels.shape)

    def _read(self, y: Any, unlabeled: object) -> targets.Labelled:
        y = with_columns(y, self._outputs)
        return targets.read_values(y, unlabeled)

    def _joined(self, old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
        if old.shape[1:] != new.shape[1:]:
            raise ValueError(
                f"labels must have shape {(len(new), *old.shape[1:])}; got {new.shape}"
            )
        return np.concatenate([old, new])

    def _targets(self) -> tuple[Table, None]:
        return self._labels.reshape(len(self._labels), -1), None

    def _blend(
        self, vertices: NDArray[np.intp], values: Table, codes: Codes | None, report: Reporter
    ) -> tuple[Table, Table]:
        """A component's only label is its answer. In the blend it would pass for noise."""
        graph = self._neighborhoods[0].graph
        labelled = graph.components[vertices]
        shared = np.bincount(labelled)[labelled] > 1
        if shared.all():
            return super()._blend(vertices, values, codes, report)
        levels = np.zeros((graph.n_components, values.shape[1]))
        levels[labelled] = values
        scores, mean = levels[graph.components], values.mean(axis=0)
        held_out = mean + (mean - values) / max(len(values) - 1, 1)  # the others' mean
        if shared.any():
            blend, held_out[shared] = super()._blend(vertices[shared], values[shared], None, report)
            inside = Reach(graph, vertices[shared]).mask
            scores[inside] = blend[inside]
        return scores, held_out

    def _decide(self, scores: Table) -> None:
        values = self._targets()[0]
        scores[~self.reached_] = values.mean(axis=0)
        if self._settings["method"] == "auto":
            # The fewer the labels, the further the truth may lie outside their range.
            margin = np.ptp(values, axis=0) * (_OVERSHOOT + 2 / len(values))
            scores = scores.clip(values.min(axis=0) - margin, values.max(axis=0) + margin)
            scores[self._vertices] = values
        self._fill_remote(scores)
        self.transduction_: Table = scores.reshape(-1, *self._labels.shape[1:])

    def _doubt(self) -> Table:
        return np.ones(len(self.reached_))

    def _surprise(self) -> Table:
        errors = np.abs(self._residuals()).reshape(len(self._labels), -1)
        typical = 1.48 * np.median(errors, axis=0) + 0.2 * errors.mean(axis=0) + 1e-300
        return (errors / typical).max(axis=1) / _SUSPICIOUS

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
