"""The manual's links lead somewhere, and its contents list every page."""

import re

from support import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("[bs]*/README.md")]


def links_of(page):
    return [link for link in re.findall(r"\]\(([^) ]+)\)", page.read_text()) if "://" not in link]


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links():
    broken = []
    for page in PAGES:
        for link in links_of(page):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_contents_are_complete():
    listed = {"README.md", *links_of(ROOT / "docs/README.md")}
    assert {page.name for page in ROOT.glob("docs/*.md")} == listed
