"""The manual against its own pages, and against the command's --help."""

import re

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
COMMANDS = re.findall(r'X\((\w+), "', (ROOT / "tools/commands/commands.h").read_text())


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if "://" not in target]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def long_options(text):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    assert {ROOT / link for link in links(readme)} >= set(others)


@pytest.mark.parametrize("guide", sorted(ROOT.glob("docs/guides/*.md")), ids=lambda page: page.stem)
def test_a_guide_is_named_for_its_question(guide):
    title = guide.read_text().partition("\n")[0]
    assert title.lower() == f"# {guide.stem.replace('-', ' ')}?"


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_and_the_help_have_the_same_options(lab, command):
    manual = "\n".join(page.read_text() for page in PAGES)
    offered = long_options(lab.kprof(command, "--help").stdout)
    assert offered - long_options(manual) - {"--help", "--usage"} == set()
    # Up to the end of the command, or to the program that it runs.
    examples = re.findall(rf"\bkprof {command}\b(.*?)(?= -- |[`|;)#]|$)", manual, flags=re.M)
    assert examples
    assert long_options(" ".join(examples)) - offered == set()
