import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.manual.pages import ROOT, sections, tokens

FOLDERS = ("benchmarks", "data_cards", "docs", "examples", "nadakata", "tests")
PAGES = [*ROOT.glob("*.md"), *(page for folder in FOLDERS for page in (ROOT / folder).rglob("*.md"))]


def links(page):
    children = (child for token in tokens(page) for child in token.children or ())
    addresses = (child.attrs.get("href") or child.attrs.get("src") for child in children)
    return [link for link in map(urlsplit, filter(None, addresses)) if not link.scheme]


def target(page, link):
    return (page.parent / unquote(link.path)).resolve() if link.path else page


def anchors(page):
    """As GitHub makes them."""
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in sections(page)}


def leads_somewhere(page, link):
    file = target(page, link)
    if not (file.exists() and file.is_relative_to(ROOT.resolve())):
        return False
    return not link.fragment or unquote(link.fragment) in anchors(file)


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    assert [link.geturl() for link in links(page) if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize(("index", "folder"), [("README.md", "docs"), ("data_cards/README.md", "data_cards")])
def test_the_index_lists_every_page(index, folder):
    listed = {target(ROOT / index, link) for link in links(ROOT / index)}
    pages = {page.resolve() for page in (ROOT / folder).rglob("*.md") if page.name != "README.md"}
    assert pages
    assert pages - listed == set()
