"""HTML in a cell, as the text that a browser would show."""

import re
from html.parser import HTMLParser

_BLOCKS = "p|div|br|li|ul|ol|tr|table|h[1-6]|blockquote|section|dd|hr"
_BLOCK = re.compile(_BLOCKS)
_HTML = re.compile(
    rf"</(?:{_BLOCKS}|a|b|i|u|em|strong|span|font|sup)>|<(?:br|p|li|img|meta)\b[^<>]*>"
    r"|&(?:amp|nbsp|quot|lt|gt|[lr][sd]quo|#\d+);",
    re.IGNORECASE,
)


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[list[str]] = [[]]

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if _BLOCK.fullmatch(tag):
            self.blocks.append([])
        elif tag in ("td", "th", "dt"):
            self.blocks[-1].append(" ")

    def handle_data(self, data: str) -> None:
        if self.cdata_elem not in ("script", "style"):
            self.blocks[-1].append(data)


def without_markup(text: str) -> str:
    """One line, in which each paragraph or list item but the last ends like a sentence."""
    if ("<" not in text and "&" not in text) or not _HTML.search(text):
        return text
    parser = _Text()
    parser.feed(
        re.sub(r"<!\[+", "<!", text)
    )  # It raises at a marked section that it does not know.
    parser.close()
    blocks = [line for parts in parser.blocks if (line := " ".join("".join(parts).split()))]
    ended = [block if block[-1] in ".!?:;,。" else f"{block}." for block in blocks[:-1]]
    return " ".join([*ended, *blocks[-1:]])
