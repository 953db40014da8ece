"""The default fit's time, and the cost of one more label. accuracy.py measures its errors."""

import numpy as np
import pytest
from accuracy import hide, per_class
from sklearn.datasets import load_digits
from sklearn.semi_supervised import LabelSpreading

import graphreg as gr

DIGITS, NUMERALS = load_digits(return_X_y=True)


def graphlearning_fit(X, truth, labelled, method, **options):
    import graphlearning

    weights = X if X.shape[0] == X.shape[1] else graphlearning.weightmatrix.knn(X.astype(float), 10)
    return getattr(graphlearning.ssl, method)(weights, **options).fit_predict(
        labelled, truth[labelled]
    )


@pytest.mark.parametrize("count", [1, 5, 10])
class TestDigits:
    def test_peer(self, measure, count):
        y = hide(NUMERALS, per_class(NUMERALS, count, 0))
        measure(
            f"reference/spreading-{count}",
            "LabelSpreading",
            lambda: LabelSpreading().fit(DIGITS, y),
            rounds=9,
        )

    def test_graphreg(self, measure, count):
        y = hide(NUMERALS, per_class(NUMERALS, count, 0))
        model = measure(
            f"fit/digits-{count}",
            "graphreg",
            lambda: gr.GraphClassifier().fit(DIGITS, y),
            rounds=9,
            relative_to=(f"reference/spreading-{count}", "LabelSpreading"),
            at_most=5,
        )
        assert np.mean(model.transduction_ == NUMERALS) > 0.8


def test_mnist_graphreg(measure, mnist):
    X, truth = mnist
    y = hide(truth, per_class(truth, 10, 0))
    model = measure(
        "fit/mnist", "graphreg", lambda: gr.GraphClassifier().fit(X, y), rounds=2, target=3
    )
    assert np.mean(model.transduction_ == truth) > 0.92


def test_mnist_peer(measure, mnist):
    X, truth = mnist
    labelled = per_class(truth, 10, 0)
    found = measure(
        "fit/mnist", "GraphLearning", lambda: graphlearning_fit(X, truth, labelled, "poisson")
    )
    assert np.mean(found == truth) > 0.9


class TestKnownSizes:
    @pytest.fixture
    def task(self, mnist, data_folder):
        import workloads

        truth = mnist[1]
        return (
            workloads.mnist_graph(folder=data_folder),
            truth,
            per_class(truth, 5, 0),
            np.bincount(truth) / len(truth),
        )

    def test_graphreg(self, measure, task):
        matrix, truth, labelled, shares = task
        model = gr.GraphClassifier(class_prior=shares, affinity="precomputed")
        measure(
            "fit/mnist-sizes",
            "graphreg",
            lambda: model.fit(matrix, hide(truth, labelled)),
            rounds=3,
            target=10,
        )
        print(f"graphreg: {np.mean(model.transduction_ == truth):.2%}")
        assert np.mean(model.transduction_ == truth) > 0.95

    def test_peer(self, measure, task):
        import scipy.sparse

        matrix, truth, labelled, shares = task
        weights = scipy.sparse.csr_matrix(matrix)
        found = measure(
            "fit/mnist-sizes",
            "PoissonMBO",
            lambda: graphlearning_fit(weights, truth, labelled, "poisson_mbo", class_priors=shares),
        )
        print(f"PoissonMBO: {np.mean(found == truth):.2%}")
        assert np.mean(found == truth) > 0.9


@pytest.mark.parametrize(("name", "fit"), [("digits", "fit/digits-10"), ("mnist", "fit/mnist")])
def test_one_more_label(measure, request, name, fit):
    X, truth = (DIGITS, NUMERALS) if name == "digits" else request.getfixturevalue("mnist")
    model = gr.GraphClassifier().fit(X, hide(truth, per_class(truth, 10, 0)))
    asked = iter(model.suggest(5))

    def add():
        vertex = next(asked)
        return model.add_labels([vertex], [truth[vertex]])

    measure(
        f"add-label/{name}", "graphreg", add, rounds=5, relative_to=(fit, "graphreg"), at_most=0.1
    )
    assert np.mean(model.transduction_ == truth) > 0.92
