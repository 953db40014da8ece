"""The samples in stored/ were written by release 0.1.0. Each class's own tests open the others."""

import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

STORED = Path(__file__).parent / "stored"


def test_stored_indexes_open():
    # Both hold the points (1, 0), (2, 1) and (0, 3).
    dense, sparse_cosine = pickle.loads((STORED / "index-format-1.pickle").read_bytes())
    indices, distances = dense.query([[0, 1]], k=1)
    assert indices.tolist() == [[0]]
    assert_allclose(distances, [[2**0.5]])
    assert sparse_cosine.query(k=1).indices.tolist() == [[1], [0], [1]]
    assert sparse_cosine.query([[0, 1]], k=1).indices.tolist() == [[2]]


@pytest.mark.parametrize("path", sorted(STORED.glob("*.pickle")), ids=lambda path: path.stem)
def test_a_newer_format_is_refused_whatever_else_it_holds(path):
    loaded = pickle.loads(path.read_bytes())
    sample = loaded[0] if isinstance(loaded, list) else loaded

    class FromTheFuture:
        def __reduce__(self):
            return object.__new__, (type(sample),), {"format": sample.__getstate__()["format"] + 1}

    with pytest.raises(ValueError, match=r"pickled in format \d+.*upgrade graphreg"):
        pickle.loads(pickle.dumps(FromTheFuture()))
