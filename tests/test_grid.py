import brute_force
import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphreg as gr


def lattice(pixels, bandwidth, spacing, min_weight):
    """The dense adjacency of an image whose last axis is its channels."""
    at = np.array(list(np.ndindex(pixels.shape[:-1])))
    steps = abs(at[:, None] - at[None])
    adjacent = steps.sum(axis=2) == 1
    values = pixels.reshape(len(at), -1)
    d = brute_force.all_distances(values, values)
    bandwidth = bandwidth or np.sqrt(np.mean(d[adjacent] ** 2)) / 2
    weights = np.maximum(np.exp(-(d**2) / (2 * bandwidth**2)), min_weight)
    return adjacent * weights / np.square(spacing)[steps.argmax(axis=2)]


@pytest.mark.parametrize("shape", [(5, 7), (1, 6), (6, 1), (3, 4, 5), (4, 1, 3)])
@pytest.mark.parametrize("channels", [None, 3])
@pytest.mark.parametrize(("bandwidth", "min_weight"), [(None, 1e-6), (20, 1e-3), (2, 0)])
def test_grid_graph_follows_its_definition(shape, channels, bandwidth, min_weight):
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, channels or 1), dtype=np.uint8)
    spacing = [1, 2, 0.5][: len(shape)]
    image, axis = (np.moveaxis(pixels, -1, 1), 1) if channels else (pixels[..., 0], None)
    graph = gr.grid_graph(
        image, bandwidth, channel_axis=axis, spacing=spacing, min_weight=min_weight
    )
    expected = lattice(pixels, bandwidth, spacing, min_weight)
    assert_allclose(graph.adjacency.toarray(), expected, rtol=1e-9, atol=1e-300)


def test_the_default_weights_ignore_units_and_threads():
    image = np.random.default_rng(0).integers(0, 256, (30, 31, 32), dtype=np.uint8)
    weights = gr.grid_graph(image, n_jobs=1).adjacency
    assert weights.nnz == 2 * (3 * image.size - 30 * 31 - 31 * 32 - 30 * 32)
    assert (gr.grid_graph(image, n_jobs=3).adjacency != weights).nnz == 0
    assert_allclose(gr.grid_graph(image / 255 - 7).adjacency.data, weights.data)


def test_the_default_weights_find_a_noisy_disk():
    y, x = np.mgrid[-50:50, -50:50]
    disk = x**2 + y**2 < 900
    image = disk + 0.15 * np.random.default_rng(0).normal(size=disk.shape)
    marked = (abs(x) < 5) & ((y == 0) | (y == -48))
    inside = gr.interpolate(gr.grid_graph(image), marked.ravel(), disk[marked], mean_zero=False)
    assert np.mean((inside.values > 0.5) == disk.ravel()) > 0.995


def test_flat_images():
    assert gr.grid_graph(np.ones((2, 3))).degrees.tolist() == [2, 3, 2, 2, 3, 2]
    assert gr.grid_graph([[5]]).n_edges == 0


@pytest.mark.parametrize(
    ("image", "options", "text"),
    [
        (np.ones(5), {}, "must have 2 or 3 axes"),
        (np.ones((2, 2, 2, 3)), {}, "channel_axis=None"),
        (np.ones((0, 3)), {}, "none empty"),
        (np.ones((2, 2)), {"channel_axis": 2}, "channel_axis is 2"),
        ([[0, 1], [np.nan, 2]], {}, r"image\[1, 0\] is nan"),
        (np.ones((2, 2)), {"spacing": [1, 0]}, "spacing must be 2 positive numbers"),
        (np.ones((2, 2)), {"bandwidth": -1}, "bandwidth must be positive"),
        (np.ones((2, 2)), {"min_weight": 2}, "min_weight must be at most 1"),
    ],
)
def test_bad_input(image, options, text):
    with pytest.raises(ValueError, match=text):
        gr.grid_graph(image, **options)
