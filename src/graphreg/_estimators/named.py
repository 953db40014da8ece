"""The methods that an estimator offers by name."""

from __future__ import annotations

from typing import Any

from graphreg._checks import check_positive
from graphreg._methods import iterated_laplacian, poisson
from graphreg._regularize import interpolate, tikhonov
from graphreg._smoothness import FIRST_POWER
from graphreg._voltages import p_laplace, p_voltages

# Each method's function, and the estimator's parameters that it takes.
_METHODS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "tikhonov": (tikhonov, ("gamma", "smoothness", "mean_zero")),
    "interpolate": (interpolate, ("smoothness", "mean_zero")),
    "harmonic": (interpolate, ()),
    "iterated_laplacian": (iterated_laplacian, ("power", "mu")),
    "poisson": (poisson, ()),
    "p_voltages": (p_voltages, ("p",)),
    "p_laplace": (p_laplace, ("exponent",)),
}

METHODS = ("auto", *_METHODS)


def named_method(parameters: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Return the function that an estimator's parameters name, and its keyword arguments."""
    function, names = _METHODS[parameters["method"]]
    options = {name: parameters[name] for name in (*names, "n_jobs")}
    if options.get("smoothness", FIRST_POWER) is None:
        options["smoothness"] = FIRST_POWER
    for name in {"p", "exponent"} & set(names):
        check_positive(name, options[name])  # The functions would take a list of them too.
    if parameters["method"] == "harmonic":
        options["mean_zero"] = False
    extra = parameters["solver_options"] or {}
    if not isinstance(extra, dict) or not extra.keys() <= {"tol", "max_iter", "solver"}:
        raise ValueError(
            f"solver_options must be a dict of tol, max_iter and solver; got {extra!r:.80}"
        )
    return function, options | extra
