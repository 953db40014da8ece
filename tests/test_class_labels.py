"""Classes and their gaps, as users hold them."""

import numpy as np
import pandas as pd
import pytest
from test_classifier import FIRST, MOONS, SIDES, accuracy

import graphreg as gr

HALVES = [pd.Interval(0, 1), pd.Interval(1, 2)]


def with_gaps(classes, gap, **options):
    return pd.Series(
        [classes[s] if k else gap for s, k in zip(SIDES, FIRST, strict=True)], **options
    )


@pytest.mark.parametrize(
    ("classes", "y"),
    [
        (["a", "b"], with_gaps("ab", None).tolist()),
        (["a", "b"], with_gaps("ab", None, dtype=object).tolist()),
        (["a", "b"], with_gaps("ab", None, dtype="string")),
        (["a", "b"], with_gaps("ab", None, dtype="category")),
        (["a", "b"], with_gaps("ab", -1, dtype=object)),
        (["a", "b"], with_gaps("ab", "-1").to_numpy(str)),
        ([3, 7], with_gaps([3, 7], pd.NA, dtype="Int64")),
        ([3, 7], with_gaps([3, 7], -1)),
        ([3, 7], np.ma.array(3 + 4 * SIDES, mask=~FIRST)),
        ([2**60, 2**60 + 1], with_gaps([2**60, 2**60 + 1], pd.NA, dtype="Int64")),
        (HALVES, with_gaps(HALVES, None, dtype="category")),
        ([(0, 1), (1, 0)], with_gaps([(0, 1), (1, 0)], None)),
        ([3, 7], {row: 3 + 4 * SIDES[row] for row in reversed(range(10))}),
        ([(0, 1), (1, 0)], {row: (SIDES[row], 1 - SIDES[row]) for row in range(10)}),
        ([-1, 0], dict(enumerate(SIDES[:10] - 1))),
        ([-1, 1], dict(enumerate(2 * SIDES[:10] - 1))),
        ([0, 1], dict(enumerate(np.where(FIRST, SIDES, -1)))),
        ([-1, 1], with_gaps([-1, 1], np.nan)),
        ([False, True], with_gaps([False, True], pd.NA, dtype="boolean")),
    ],
)
def test_labels_come_back_as_given(classes, y):
    model = gr.GraphClassifier().fit(MOONS, y)
    assert model.classes_.tolist() == classes
    assert model.transduction_.tolist() == [classes[side] for side in SIDES]
    assert isinstance(classes[0], bool) == (model.classes_.dtype == bool)
    assert model.score(MOONS, y) == 1


def test_tuples_in_a_list_are_classes():
    y = [(side, "moon") for side in SIDES]
    model = gr.GraphClassifier().fit(MOONS, y).add_labels([5], [(2, "sun")])
    assert model.transduction_.tolist() == [*y[:5], (2, "sun"), *y[6:]]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_long_integers_in_a_frame_stay_apart():
    y = with_gaps([2**60, 2**60 + 1], pd.NA, dtype="Int64").to_frame()
    assert accuracy(MOONS, y, 2**60 + SIDES) == 1


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="needs NumPy 2")
def test_strings_of_any_length():
    y = np.array(
        with_gaps("ab", None, dtype=object).tolist(), np.dtypes.StringDType(na_object=None)
    )
    assert accuracy(MOONS, y, np.array(["a", "b"])[SIDES]) == 1


@pytest.mark.parametrize(
    "y", [np.array(with_gaps("ab", np.nan).tolist()), np.where(FIRST, SIDES, -1).astype(np.uint8)]
)
def test_a_marker_that_numpy_spoilt_is_pointed_out(y):
    with pytest.warns(UserWarning, match=f"unlabeled={y.item(-1)!r}") as caught:
        gr.GraphClassifier("harmonic").fit(MOONS, y)
    assert caught[0].filename == __file__


def test_markers():
    with pytest.warns(UserWarning, match="nothing is unlabelled") as caught:
        assert gr.GraphClassifier().fit(MOONS, 2 * SIDES - 1).classes_.tolist() == [-1, 1]
    assert caught[0].filename == __file__
    assert accuracy(MOONS, np.where(FIRST, 2 * SIDES - 1, 0), 2 * SIDES - 1, unlabeled=0) == 1
    with pytest.raises(ValueError, match="unlabeled="):
        gr.GraphClassifier().fit(MOONS, with_gaps("ab", 0, dtype=object))
    with pytest.raises(TypeError, match="cannot be sorted"):
        gr.GraphClassifier().fit(MOONS, with_gaps([int, float], None))
    with pytest.raises(ValueError, match="y holds 'a', but the classes"):
        gr.GraphClassifier().fit(MOONS, SIDES).score(MOONS, ["a"] * 200)
