"""Checks of single arguments, whose errors name the argument and the first offending entry."""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Iterator, KeysView, ValuesView
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

# Differences and sums of labels must not overflow.
LARGEST_LABEL = 1e300

_NOT_REAL = (complex, np.complexfloating, np.timedelta64)


def is_pandas(value: object, *kinds: str) -> bool:
    """Whether `value` is one of the named pandas types, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, k) for k in kinds))


def is_networkx(value: object) -> bool:
    networkx = sys.modules.get("networkx")
    return networkx is not None and isinstance(value, networkx.Graph)


def check_choice(name: str, value: object, choices: tuple[str | None, ...]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")


def _scalar(value: object) -> object:
    """A number read from an .npz file is an array without axes."""
    return value[()] if isinstance(value, np.ndarray) and value.ndim == 0 else value


def check_flag(name: str, value: object) -> bool:
    value = _scalar(value)
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False; got {value!r}")
    return bool(value)


def check_integer(name: str, value: object, minimum: int | None = None) -> int:
    value = _scalar(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer; got {value!r}")
    if minimum is not None and int(value) < minimum:
        raise ValueError(f"{name} must be at least {minimum}; got {value}")
    return int(value)


def check_positive(name: str, value: object, remedy: str = "") -> float:
    value = _scalar(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number; got {value!r}")
    if not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be positive and finite; got {value}{remedy}")
    return float(value)


def check_tolerance(tol: object) -> float:
    checked = check_positive("tol", tol)
    if checked >= 1:
        raise ValueError(f"tol is a relative residual, so it must be below 1; got {tol}")
    return checked


def check_pickle_format(what: str, found: int, known: int) -> None:
    if found > known:
        raise ValueError(
            f"this {what} was pickled in format {found}, and this graphreg reads formats up to "
            f"{known}; upgrade graphreg"
        )


def entry_name(name: str, flat_index: int | np.integer[Any], shape: tuple[int, ...]) -> str:
    """Spell an entry as the user would index it, such as ``values[3, 1]``."""
    return f"{name}[{', '.join(map(str, np.unravel_index(flat_index, shape)))}]" if shape else name


def real_array(name: str, value: Any, remedy: str = "") -> NDArray[Any]:
    """Return booleans, integers or floats, uncopied if possible. Missing entries become NaN."""
    if scipy.sparse.issparse(value):
        raise TypeError(f"{name} must be dense; call .toarray() on it")
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        value = np.where(value.mask, np.nan, real_array(name, value.filled()))
    if isinstance(value, Iterator | KeysView | ValuesView):
        value = list(value)  # NumPy sees no sequence in these.
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind in "biuf":
        return array
    absent = getattr(sys.modules.get("pandas"), "NA", None)
    allowed = numbers.Number | np.bool_ | type(absent) | None
    kinds = set(map(type, array.flat[: None if array.dtype.kind == "O" else 1]))
    wrong = {kind for kind in kinds if issubclass(kind, _NOT_REAL) or not issubclass(kind, allowed)}
    if wrong:
        first, entry = next((i, e) for i, e in enumerate(array.flat) if type(e) in wrong)
        raise TypeError(
            f"{name} must hold real numbers; {entry_name(name, first, array.shape)} is "
            f"{str(entry) if isinstance(entry, str) else entry!r:.80}{remedy and '; '}{remedy}"
        )
    if type(absent) in kinds:
        array = np.reshape([np.nan if e is absent else e for e in array.flat], array.shape)
    return array.astype(np.float64) if array.size else np.empty(array.shape)


def position_type(limit: int) -> type[np.signedinteger[Any]]:
    """int32, except on a distributed graph that is too large for it."""
    return np.int32 if limit < 2**31 else np.int64


def positions(name: str, value: Any, limit: int, remedy: str) -> NDArray[np.signedinteger[Any]]:
    """Return whole numbers in [0, limit). Floats are fine if they are whole."""
    array = real_array(name, value, remedy)
    if array.dtype.kind == "b":
        raise TypeError(f"{name} must hold vertex positions, not booleans")
    if array.size and not (array.dtype.kind != "f" and array.min() >= 0 and array.max() < limit):
        valid = (array >= 0) & (array < np.int64(limit)) & (np.floor(array) == array)
        if not valid.all():
            first = np.argmin(valid)
            raise ValueError(
                f"{entry_name(name, first, array.shape)} is {array.flat[first]}, which is not a "
                f"vertex position from 0 to {limit - 1}; {remedy}"
            )
    return array.astype(position_type(limit), copy=False)
