"""The API reference has every public name, with its real signature."""

import enum
import inspect
import re
from pathlib import Path

import pytest

import jaxlogreg as jlr

DOCS = Path(__file__).parents[1] / "docs"
PAGE = (DOCS / "api.md").read_text(encoding="utf-8")
ENTRIES = re.findall(r"^\| `(\w+)(\(.*?\))?` \| (.+) \|$", PAGE, re.MULTILINE)
MADE_BY_FUNCTIONS = {"Batches", "GradientReport", "Inference"}


class Bare(str):
    __repr__ = str.__str__


def signature(name):
    """Return the arguments as the page writes them: nothing, for what a user never calls."""
    public = getattr(jlr, name)
    is_uncalled = inspect.isclass(public) and issubclass(public, (Exception, enum.Enum))
    if is_uncalled or name in MADE_BY_FUNCTIONS:
        return ""
    parameters = [
        each.replace(
            annotation=each.empty,
            default=Bare(each.default.__name__)
            if inspect.isclass(each.default) and each.default is not each.empty
            else each.default,
        )
        for each in inspect.signature(public).parameters.values()
    ]
    return str(inspect.Signature(parameters))


def test_each_public_name_is_listed_once():
    assert sorted(name for name, *_ in ENTRIES) == sorted(jlr.__all__)


def test_the_signatures_are_the_real_ones():
    listed = {name: arguments for name, arguments, _ in ENTRIES}
    assert listed == {name: signature(name) for name in listed}


@pytest.mark.parametrize(
    ("page", "anchor"), sorted({*re.findall(r"\]\(([\w-]+\.md)#([\w-]+)\)", PAGE)})
)
def test_links_lead_to_headings(page, anchor):
    text = (DOCS / page).read_text(encoding="utf-8")
    headings = re.findall(r"^#+ (.+)", text, re.MULTILINE)
    assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
