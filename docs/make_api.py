"""Writes api.md from the docstrings: `python docs/make_api.py`."""

import inspect
import textwrap
from pathlib import Path

import thetahat as th


def signature(item):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in inspect.signature(item).parameters.items()
        if name != "self"
    ]
    return str(inspect.Signature(parameters))


def members(owner):
    """The public methods and properties that the package itself defines."""
    for name in dir(owner):
        member = inspect.getattr_static(owner, name)
        function = member.fget if isinstance(member, property) else member
        own = inspect.isfunction(function) and function.__module__.startswith("thetahat")
        if own and function.__doc__ and not name.startswith("_"):
            call = "" if isinstance(member, property) else signature(function)
            yield f"- `{name}{call}`: {inspect.getdoc(function).splitlines()[0]}"


def section(name, item):
    is_warning = isinstance(item, type) and issubclass(item, Warning)
    call = textwrap.fill(
        name + ("" if is_warning else signature(item)), 100, subsequent_indent="    "
    )
    listed = "\n".join(members(item)) if isinstance(item, type) else ""
    return f"## {name}\n\n```text\n{call}\n\n{inspect.getdoc(item)}\n```\n\n{listed}".rstrip()


def page():
    sections = [
        section(prefix + name, getattr(module, name))
        for prefix, module in (("", th), ("nn.", th.nn))
        for name in sorted(module.__all__)
        if name != "nn"
    ]
    heading = "# API reference\n\nMade from the docstrings by `python docs/make_api.py`."
    return "\n\n".join([heading, *sections]) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
