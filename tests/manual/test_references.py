"""What the manual points to exists."""

import re

import pytest
from pages import PAGES, ROOT, Page

FOLDERS = "bindings|dialect|docs|jit|lowering|ops|tests|tools"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = (page.path.parent / path).resolve() if path else page.path
    return target.exists() and (not anchor or anchor in Page(target).anchors())


@each_page
def test_links_lead_somewhere(page):
    links = [span.attrs["href"] for span in page.spans("link_open")]
    assert [link for link in links if "://" not in link and not leads_somewhere(page, link)] == []


@each_page
def test_paths_exist(page):
    text = " ".join(span.content for span in page.spans("code_inline"))
    paths = re.findall(rf"(?<!\S)(?:{FOLDERS})/[\w./*-]*(?!\S)", text)
    assert [path for path in paths if not any(ROOT.glob(path))] == []


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    links = {span.attrs["href"].partition("#")[0] for span in readme.spans("link_open")}
    assert [page.name for page in others if page.name not in links] == []
