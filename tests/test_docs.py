"""Check the docs' links and indexes. tests/integration/test_docs.py runs their examples."""

import re

import pytest

import kaggle_digits as kd
from tests.support.paths import REPOSITORY_ROOT

DOCS_PAGES = sorted(REPOSITORY_ROOT.glob("docs/*.md"))
ALL_PAGES = [*sorted(REPOSITORY_ROOT.glob("*.md")), REPOSITORY_ROOT / "submissions/README.md", *DOCS_PAGES]
RELATIVE_LINK = re.compile(r"\]\((?!http)(?P<path>[^)#]*)#?(?P<anchor>[^)]*)\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)


def list_anchors(page):
    """Return the anchors that GitHub generates for the page's headings."""
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in HEADING.findall(page.read_text())]


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: str(page.relative_to(REPOSITORY_ROOT)))
def test_relative_links_resolve(page):
    for path, anchor in RELATIVE_LINK.findall(page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in list_anchors(target), path


def test_commands_page_lists_every_command():
    commands_page = (REPOSITORY_ROOT / "docs/commands.md").read_text()
    function_names = [name for name in kd.__all__ if name.islower()]
    unlisted_names = [name for name in function_names if f"| `{name.replace('_', ' ')}" not in commands_page]
    assert unlisted_names == ["figures"]  # The only API function without a command.


def test_readme_links_to_every_docs_page():
    readme = (REPOSITORY_ROOT / "README.md").read_text()
    unlinked_pages = [page.name for page in DOCS_PAGES if f"(docs/{page.name})" not in readme]
    assert unlinked_pages == []
