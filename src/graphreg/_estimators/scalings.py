"""Whether to standardise the columns of the features."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from graphreg._estimators.points import WIDE_ROWS

_MOST_TESTED_COLUMNS = 300
# Among more columns, as among pixels, a few are always far smaller than the rest.
_MOST_MEASUREMENTS = 40


def scaled(X: Any, scales: NDArray[np.float64] | None) -> Any:
    if scales is None:
        return X
    return X @ scipy.sparse.diags_array(1 / scales) if scipy.sparse.issparse(X) else X / scales


def promising(X: Any) -> list[tuple[NDArray[np.float64] | None, float]]:
    """The scales worth trying, each with its log prior. None leaves the columns alone.

    Where a few columns hold most of the variance, they may only have smaller units.
    """
    if scipy.sparse.issparse(X) and X.shape[1] >= WIDE_ROWS:
        return [(None, 0.0)]
    sample = X[:: 1 + X.shape[0] * X.shape[1] // 4_000_000].astype(np.float64)
    sample = sample.toarray() if scipy.sparse.issparse(X) else sample
    sample -= sample[0]
    extents = np.maximum(np.abs(sample).max(axis=0), 1e-300)
    deviations = (sample / extents).std(axis=0) * extents
    varying = np.count_nonzero(deviations)
    if varying < 2:
        return [(None, 0.0)]
    sizes = deviations / deviations.max()
    effective = (sizes**2).sum() ** 2 / (sizes**4).sum()
    is_lopsided = effective <= max(0.3 * varying, 1.1)
    if not is_lopsided and (varying > _MOST_MEASUREMENTS or sizes[sizes > 0].min() > 0.2):
        return [(None, 0.0)]
    standardised = np.where(deviations > 0, deviations, deviations.max())
    # Many leading columns look like principal components, whose sizes mean something.
    # Several large columns point to units only beside a far smaller one that is more than a flag.
    is_flag = ((sample == sample.min(axis=0)) | (sample == sample.max(axis=0))).all(axis=0)
    looks_meant = effective >= 4 or not (is_lopsided or (sizes[~is_flag] < 0.01).any())
    if looks_meant or _only_large_columns_have_structure(sample / standardised, deviations):
        return [(None, 0.0), (standardised, -3.0)]
    return [(standardised, 0.0), (None, -5.0)]


def _only_large_columns_have_structure(sample: Any, deviations: Any) -> bool:
    """A column of noise has one mode, and neither it nor its square is correlated with another."""
    columns = np.argsort(-deviations)[: min(np.count_nonzero(deviations), _MOST_TESTED_COLUMNS)]
    scores = sample[:: 1 + len(sample) // 5000, columns]
    scores = scores - scores.mean(axis=0)
    squares = scores * scores
    moments = np.hstack([scores, squares - squares.mean(axis=0)])
    moments /= np.linalg.norm(moments, axis=0) + 1e-300
    correlations = np.abs(moments.T @ moments).reshape(2, len(columns), 2, -1).max(axis=(0, 2))
    np.fill_diagonal(correlations, 0)
    # Sarle's coefficient, which is 5/9 for a uniform distribution and 1 for two points.
    skews, kurtoses = (squares * scores).mean(axis=0), (squares * squares).mean(axis=0)
    is_bimodal = skews**2 + 1 > 0.62 * kurtoses
    has_structure = is_bimodal | (correlations.max(axis=0) > 5.5 / len(scores) ** 0.5)
    return has_structure.any() and deviations[columns[has_structure]].min() > deviations.max() / 5
