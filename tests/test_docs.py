"""The examples in the docstrings and in the manual run, and print what they say."""

import doctest
import importlib
import pkgutil
from pathlib import Path

import pytest

import graphreg

ROOT = Path(__file__).parent.parent
PAGES = [p for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if ">>>" in p.read_text("utf-8")]
MODULES = [m.name for m in pkgutil.iter_modules(graphreg.__path__) if not m.ispkg]
MODULES += [f"_estimators.{name}" for name in ("classifier", "regressor")]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    module = importlib.import_module(f"graphreg.{name}")
    assert doctest.testmod(module, optionflags=FLAGS).failed == 0


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_pages(page):
    # Without this, a closing fence would count as expected output.
    text = page.read_text("utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(examples).failed == 0
