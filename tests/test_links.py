"""Every link between the project's pages, and every page that the code names, exists."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [
    page
    for pattern in ("*.md", "docs/*.md", "plugins/*/*.md", "[bep]*/README.md")
    for page in sorted(ROOT.glob(pattern))
]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_links_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(link, page)] == []


def test_the_pages_that_the_code_names_exist():
    kinds = (".py", ".toml", ".tmpl")
    files = [file for file in (ROOT / "mossfw").rglob("*") if file.suffix in kinds]
    named = {page for f in files for page in re.findall(r"docs/[\w-]+\.md", f.read_text("utf-8"))}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []
