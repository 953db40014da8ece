"""The `n_jobs` and `progress` arguments that every long call takes."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

from graphreg import _core
from graphreg._checks import check_flag, check_integer

Reporter = Callable[[str, float], object]
Progress = bool | Reporter | None
Result = TypeVar("Result")

_MAX_THREADS = 256

# These builds bring LLVM's OpenMP, which would end the process on meeting the copy that another
# package brings. scikit-learn sets the same variable.
if sys.platform in ("darwin", "win32"):
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "True")


def thread_count(n_jobs: int | None) -> int:
    """Follow joblib: -1 is all usable cores, -2 all but one."""
    jobs = -1 if n_jobs is None else check_integer("n_jobs", n_jobs)
    if jobs == 0:
        raise ValueError("n_jobs must not be 0; pass a thread count, or None for all cores")
    return min(jobs, _MAX_THREADS) if jobs > 0 else max(_core.usable_cores() + 1 + jobs, 1)


def _ignore(stage: str, fraction: float) -> None:
    pass


@contextmanager
def reporter(progress: Progress) -> Iterator[Reporter]:
    """Return what to tell of progress. `progress` is True for a bar, or such a callable itself."""
    if callable(progress):
        yield progress
        progress("done", 1.0)
    elif progress is not None and check_flag("progress", progress):
        from tqdm import tqdm

        with tqdm(total=1.0, bar_format="{l_bar}{bar}| {elapsed}") as bar:

            def draw(stage: str, fraction: float) -> None:
                bar.n = fraction
                bar.set_description(stage)

            with reporter(draw) as drawn:
                yield drawn
    else:
        yield _ignore


def stretch(report: Reporter, begin: float, end: float) -> Reporter:
    """For a step that makes up this stretch of a longer job."""
    return lambda stage, fraction: (
        stage == "done" or report(stage, begin + fraction * (end - begin))
    )


@contextmanager
def execution(n_jobs: int | None = None, progress: Progress = None) -> Iterator[_core.Execution]:
    """Tell the core how to run."""
    threads = thread_count(n_jobs)
    with reporter(progress) as report:
        yield _core.Execution(threads, None if report is _ignore else report)


def interruptibly(work: Callable[[], Result]) -> Result:
    """Run library code that never looks for Ctrl-C on a thread that can be left to finish alone."""
    outcome: Future[Result] = Future()

    def run() -> None:
        mark = _core.BackgroundWork()
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
        del mark  # A traceback would keep it.

    # An executor would wait for its thread when Python exits.
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.1)  # On Windows, a wait without an end is deaf to Ctrl-C.
    return outcome.result()
