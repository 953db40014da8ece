"""From a megapixel photograph and four strokes to a region for each pixel."""

import numpy as np
import pytest
from scipy.ndimage import zoom
from sklearn.datasets import load_sample_image

import graphreg as gr

WORKLOAD = "segment/photo"
AGREEMENT = 0.999  # the share of pixels that must get the region that a direct solve gives them


class Photo:
    def __init__(self):
        self.pixels = zoom(load_sample_image("china.jpg") / 255, (2, 2, 1), order=1)
        self.strokes = np.zeros(self.pixels.shape[:2], int)
        lines = [(80, 700, 1200), (500, 260, 600), (560, 760, 1040), (800, 760, 1200)]
        for region, (top, left, right) in enumerate(lines, start=1):
            self.strokes[top : top + 4, left:right] = region
        # This and min_weight give the weights that random_walker has at its default beta of 130.
        self.bandwidth = np.sqrt(10 * np.sqrt(3) * self.pixels.std() / (2 * 130))
        self.exact = self.segment(solver="cholesky")

    def segment(self, **options):
        graph = gr.grid_graph(self.pixels, self.bandwidth, channel_axis=-1, min_weight=1e-10)
        marked = self.strokes > 0
        one_hot = np.eye(4)[self.strokes[marked] - 1]
        scores = gr.interpolate(graph, marked.ravel(), one_hot, mean_zero=False, **options).values
        return scores.argmax(axis=1).reshape(marked.shape) + 1


@pytest.fixture(scope="module")
def photo():
    return Photo()


@pytest.mark.parametrize("tol", [1e-8, 1e-4])
def test_graphreg(photo, tol, measure, benchmark):
    name = f"graphreg, tol={tol:g}"
    regions = measure(WORKLOAD, name, lambda: photo.segment(tol=tol), rounds=3, target=5)
    benchmark.extra_info["agreement"] = agreement = np.mean(regions == photo.exact)
    assert agreement >= AGREEMENT


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("mode", "tol"), [("bf", 0), ("cg_j", 1e-3), ("cg_mg", 1e-3), ("cg_mg", 3e-4), ("cg_mg", 1e-4)]
)
def test_peer(photo, mode, tol, measure, benchmark):
    from skimage.segmentation import random_walker

    regions = measure(
        WORKLOAD,
        f"random_walker {mode}, tol={tol:g}",
        lambda: random_walker(photo.pixels, photo.strokes, mode=mode, tol=tol, channel_axis=-1),
    )
    benchmark.extra_info["agreement"] = agreement = np.mean(regions == photo.exact)
    if agreement < AGREEMENT:
        benchmark.extra_info["failed"] = True
