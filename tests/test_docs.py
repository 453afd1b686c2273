"""The examples in the docs and docstrings run, and the table of settings is complete."""

import doctest
import importlib
import pkgutil
import re
import runpy
from pathlib import Path

import pytest

import jaxlogreg
from jaxlogreg.experiments.config import load_config
from jaxlogreg.experiments.settings import KEYS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p, "python")], ids=lambda p: p.name)
def test_python_examples(page, tmp_path):
    script = tmp_path / "example.py"
    script.write_text("\n".join(examples(page, "python")), encoding="utf-8")
    runpy.run_path(str(script))


def test_docstring_examples():
    names = [each.name for each in pkgutil.walk_packages(jaxlogreg.__path__, "jaxlogreg.")]
    modules = [importlib.import_module(name) for name in names if "__main__" not in name]
    results = [doctest.testmod(module) for module in modules]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


def test_the_page_on_configs_is_valid_and_complete(tmp_path):
    page = ROOT / "docs" / "configs.md"
    for example in examples(page, "toml"):
        (tmp_path / "example.toml").write_text(example)
        assert load_config(str(tmp_path / "example.toml")).runs
    assert [key for key in KEYS if f"| `{key}` |" not in page.read_text(encoding="utf-8")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\](?:\(|: )(?!https?:)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
