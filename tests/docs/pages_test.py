"""The pages' samples are compiled code, and their links and names lead somewhere."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
PAGES = sorted([*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")])
FENCE = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.M | re.S)
HEADERS = "".join(path.read_text() for path in SOURCE.glob("include/weft/*.h"))

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def lines(code):
    return "\n" + "".join(line.strip() + "\n" for line in code.splitlines())


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_each_sample_is_an_excerpt_of_an_example(page, examples):
    compiled = [lines(path.read_text()) for path in examples.glob("*.c*")]
    for language, code in FENCE.findall(page.read_text()):
        if language in ("c", "cpp", "c++") or re.search(r"weft_\w+\(|^#include", code, re.M):
            assert any(lines(code) in example for example in compiled), code


@each_page
def test_each_relative_link_resolves(page):
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_each_function_that_is_named_exists(page):
    named = set(re.findall(r"`(weft_\w+)\(", prose(page)))
    assert named - set(re.findall(r"(weft_\w+)\(", HEADERS)) == set()
