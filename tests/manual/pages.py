"""The manual's pages, as a Markdown parser sees them."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Block:
    """A block of code. Its marks are the words after its language, each `name` or `name=value`."""

    place: str
    language: str
    marks: dict[str, str]
    code: str


class Page:
    def __init__(self, path, text=None):
        self.path = path
        self.name = str(path.relative_to(ROOT))
        parser = MarkdownIt("commonmark").enable("table")
        self.tokens = parser.parse(path.read_text() if text is None else text)

    def blocks(self):
        for token in self.tokens:
            if token.type in ("fence", "code_block"):
                language, *words = token.info.split() or [""]
                marks = dict(word.partition("=")[::2] for word in words)
                yield Block(f"{self.name}:{token.map[0] + 1}", language, marks, token.content)

    def spans(self, kind):
        return [span for token in self.tokens for span in token.children or [] if span.type == kind]

    def anchors(self):
        """As GitHub makes them from the headings."""
        for token, title in zip(self.tokens, self.tokens[1:], strict=False):
            if token.type == "heading_open":
                yield re.sub(r"[^\w -]", "", title.content.lower()).replace(" ", "-")


PAGES = [Page(path) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]]
