"""Writes reference.md from the public names' signatures and docstrings: `make reference`."""

import inspect
import re
import textwrap
from pathlib import Path

import graphreg
import graphreg.plots

PAGE = Path(__file__).with_name("reference.md")
HEADER = """\
<!-- Written by `make reference` from the docstrings. Edit those, not this page. -->

# API reference

Every public name, after `import graphreg as gr`; `plots` needs `import graphreg.plots`.
`graphreg.distributed` has [its own page](distributed.md).
"""
TABULATED = {"Parameters", "Attributes", "Returns", "Raises", "Warns"}


def signature(member):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(member).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters))


def as_list(section):
    """Turn numpydoc's entries, each a line with an indented description, into bullets."""
    bullets = []
    for entry in re.split(r"\n(?=\S)", section):
        head, _, description = entry.partition("\n")
        name, _, kind = head.partition(" : ")
        bullet = f"- `{name}`" + (f" ({kind})" if kind else "")
        bullet += f": {' '.join(description.split())}" if description else ""
        bullets.append(wrap(bullet, "  "))
    return "\n".join(bullets)


def wrap(text, indent):
    return textwrap.fill(text, 100, subsequent_indent=indent, break_on_hyphens=False)


def as_markdown(docstring):
    summary, *sections = re.split(r"\n\n([A-Z][A-Za-z ]+)\n-{3,}\n", docstring.replace("``", "`"))
    parts = [summary]
    for title, section in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```python\n{section}\n\n```")
        else:
            parts += [f"**{title}**", as_list(section) if title in TABULATED else section]
    return "\n\n".join(parts)


def own_members(owner):
    """The documented methods and properties that a class has from this package."""
    bases = [base for base in owner.__mro__ if base.__module__.startswith("graphreg")]
    for name in dict.fromkeys(name for base in bases for name in vars(base)):
        member = getattr(owner, name)
        is_code = isinstance(member, property) or inspect.isroutine(member)
        if is_code and not name.startswith(("_", "set_")):
            yield name, member


def describe(name, member, level):
    yield f"{'#' * level} `{name}`"
    is_exception = inspect.isclass(member) and issubclass(member, Exception)
    if callable(member) and not is_exception:
        yield f"```python\n{wrap(name + signature(member), '    ')}\n```"
    if docstring := inspect.getdoc(member):
        yield as_markdown(docstring)
    if inspect.isclass(member):
        inner = own_members(member)
    elif inspect.ismodule(member):
        inner = ((each, getattr(member, each)) for each in member.__all__)
    else:
        inner = ()
    for inner_name, inner_member in inner:
        yield from describe(f"{name}.{inner_name}", inner_member, level + 1)


def page():
    names = sorted([*graphreg.__all__, "plots"], key=str.lower)
    index = wrap(", ".join(f"[`{name}`](#{name.lower()})" for name in names), "")
    entries = [part for name in names for part in describe(name, getattr(graphreg, name), 2)]
    return "\n\n".join([HEADER.rstrip(), index, *entries]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
