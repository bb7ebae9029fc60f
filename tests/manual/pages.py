"""Reading the manual's pages, so that tests can follow them."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
TINY = "openai/whisper-tiny"


def tokens(page):
    return MarkdownIt("gfm-like", {"linkify": False}).parse((ROOT / page).read_text(encoding="utf-8"))


def blocks(page, kind):
    """The code blocks whose fence says `kind`."""
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == kind]


def sections(page):
    """The text under each heading, up to the next of any level."""
    lines = (ROOT / page).read_text(encoding="utf-8").splitlines()
    starts = [token.map[0] for token in tokens(page) if token.type == "heading_open"]
    return {
        lines[start].lstrip("# "): "\n".join(lines[start + 1 : end])
        for start, end in zip(starts, [*starts[1:], None], strict=True)
    }
