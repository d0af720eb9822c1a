"""The pages of the manual: their fenced blocks, links and anchors."""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


class Block(NamedTuple):
    """A block that opens with ```yaml title="lab.yaml" is the file of that name."""

    language: str
    file: str | None
    text: str
    line: int


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def blocks(page):
    found = []
    for token in _tokens(page):
        if token.type == "fence":
            language, file = re.fullmatch(r'(\w+)(?: title="(.+)")?', token.info).groups()
            found.append(Block(language, file, token.content, token.map[0] + 1))
    return found


def write_files(page, folder):
    for block in blocks(page):
        if block.file:
            (folder / block.file).write_text(block.text, encoding="utf-8")


def commands(block):
    """The lines of a shell block, and those after a prompt in a console block."""
    text = block.text.replace("\\\n", "")
    return re.findall(r"^\$ (.*)", text, re.MULTILINE) if block.language == "console" else text.splitlines()


def relative_links(page):
    """The file and the anchor, which may be empty, of each link and picture."""
    for token in _tokens(page):
        for child in token.children or ():
            target = child.attrs.get("href") or child.attrs.get("src")
            if target and "://" not in target:
                file, _, anchor = unquote(target).partition("#")
                yield page.parent / file if file else page, anchor


def anchors(page):
    """As GitHub derives them from the headings."""
    tokens = _tokens(page)
    headings = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
