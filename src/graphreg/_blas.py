"""Lends SciPy's BLAS to the core, and keeps its threads out of the core's parallel loops."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

from graphreg import _core, _scipy_blas

_core.load_blas(_scipy_blas.ADDRESSES)

# The limit is process-wide, so the first caller sets it and the last one lifts it.
_lock = threading.RLock()
_holders: set[object] = set()
_limit = ExitStack()


@cache
def _libraries() -> ThreadpoolController:
    # Finding them takes milliseconds; setting their thread counts takes microseconds.
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread. Calls may nest, and overlap across Python threads."""
    holder = object()
    try:
        with _lock:
            if not _holders:
                _limit.enter_context(_libraries().limit(limits=1))
            _holders.add(holder)
        yield
    finally:
        if _core.BackgroundWork.exists():
            threading.Thread(target=_release, args=(holder, True), daemon=True).start()
        else:
            _release(holder)


def _release(holder: object, wait: bool = False) -> None:
    # Ctrl-C leaves LAPACK to finish alone. On several threads it would hang a fork or the exit.
    while wait and _core.BackgroundWork.exists():
        time.sleep(0.05)
    with _lock:
        _holders.discard(holder)
        if not _holders:
            _limit.close()


def _forget_other_threads() -> None:
    global _lock
    _lock = threading.RLock()
    _holders.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_other_threads)
