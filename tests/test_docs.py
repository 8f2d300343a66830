"""The code in the docstrings, the manual and the examples runs."""

import doctest
import pkgutil
import re
import runpy
from importlib import import_module

import pytest

import thetahat as th
from tests.support import REPOSITORY

PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
EXAMPLES = sorted(REPOSITORY.glob("examples/*.py"))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")


def test_the_docstring_examples_are_right():
    names = [module.name for module in pkgutil.walk_packages(th.__path__, "thetahat.")]
    # Only the kernel module that suits this CPU may be imported.
    results = [doctest.testmod(import_module(name)) for name in names if "._thetahat_" not in name]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text("utf-8")], ids=lambda p: p.name
)
def test_the_code_blocks_of_a_page_run_in_order(page):
    blocks = PYTHON_BLOCK.findall(page.read_text("utf-8"))
    assert blocks
    names = {"__name__": "__main__"}
    for number, block in enumerate(blocks, 1):
        exec(compile(block, f"{page.name}, block {number}", "exec"), names)


def test_the_api_reference_is_up_to_date():
    page = runpy.run_path(str(REPOSITORY / "docs" / "make_api.py"))["page"]()
    assert (REPOSITORY / "docs" / "api.md").read_text("utf-8") == page


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_runs_and_reports(example, capsys):
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out
