"""The graph of an image."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from graphreg import _core
from graphreg._checks import check_integer, check_positive, entry_name, real_array
from graphreg._execution import Progress, execution
from graphreg._features import checked_features, core_features
from graphreg._graph import Graph


def grid_graph(
    image: ArrayLike,
    bandwidth: float | None = None,
    *,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    min_weight: float = 1e-6,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> Graph:
    """Tie each pixel of a 2-D or 3-D image to the next one along each axis.

    An edge weighs exp(-d^2 / (2 bandwidth^2)), where d is the Euclidean distance between the two
    pixels' channels. Vertices are in C order, so ``values.reshape(height, width)`` is an image.

    Parameters
    ----------
    image : array_like
        Intensities in any unit, with 2 or 3 axes besides `channel_axis`.
    bandwidth : float, optional
        In the image's unit. Half the root mean square of d by default.
    channel_axis : int, optional
        The axis of colours or other channels, such as -1 for RGB. Without it, three axes are a
        volume.
    spacing : sequence of float, optional
        The distance between pixels along each axis. Weights are divided by its square.
    min_weight : float
        From 0 to 1. Smaller weights are raised to it, so that no edge in the image cuts the graph.
    n_jobs, progress
        As in `nearest_neighbors`.

    Examples
    --------
    >>> import graphreg as gr
    >>> gr.grid_graph([[0, 0, 9], [0, 0, 9]], bandwidth=1).degrees.round(3).reshape(2, 3)
    array([[2., 2., 1.],
           [2., 2., 1.]])
    """
    given = real_array("image", image)
    pixels = given[..., None]
    if channel_axis is not None:
        if not -given.ndim <= check_integer("channel_axis", channel_axis) < given.ndim:
            raise ValueError(f"channel_axis is {channel_axis}, but image has {given.ndim} axes")
        pixels = np.moveaxis(given, channel_axis, -1)
    shape = pixels.shape[:-1]
    if len(shape) not in (2, 3) or not pixels.size:
        raise ValueError(
            f"image must have 2 or 3 axes, none empty, besides channel_axis={channel_axis}; "
            f"got shape {given.shape}"
        )
    if given.dtype.kind == "f" and not (finite := np.isfinite(given)).all():
        first = np.argmin(finite)
        raise ValueError(
            f"{entry_name('image', first, given.shape)} is {given.flat[first]}; fill it in"
        )
    steps = np.ones(len(shape)) if spacing is None else real_array("spacing", spacing).astype(float)
    if steps.shape != (len(shape),) or not ((steps > 1e-100) & (steps < 1e100)).all():
        raise ValueError(
            f"spacing must be {len(shape)} positive numbers, one an axis; got {spacing}"
        )
    bandwidth = None if bandwidth is None else check_positive("bandwidth", bandwidth)
    if min_weight != 0 and check_positive("min_weight", min_weight, ", or 0") > 1:
        raise ValueError(f"min_weight must be at most 1; got {min_weight}")

    features = core_features(checked_features("image", pixels.reshape(-1, pixels.shape[-1])))
    shape_3d, steps_3d = (1, *shape)[-3:], (1.0, *steps)[-3:]
    with execution(n_jobs, progress) as run:
        core = _core.grid_graph(features, shape_3d, steps_3d, bandwidth, float(min_weight), run)
    return Graph._from_core(core)
