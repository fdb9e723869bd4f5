"""Plain text, and the Markdown that docs/ uses, as scdoc."""

import re
from itertools import groupby


def plain(text: str) -> str:
    escaped = re.sub(r"([\\*_])", r"\\\1", text)
    return re.sub(r"^([-.#|\[\]:;`])", r"\\\1", escaped)


def literal(text: str) -> str:
    return "```\n" + text.replace("\\", "\\\\").strip("\n") + "\n```"


def item(term: str, text: str) -> str:
    return f"{term}\n\t{text}" if text else term


def inline(markdown: str) -> str:
    unlinked = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", markdown).replace("\\|", "|")
    pieces = re.split(r"`([^`]+)`|\*\*([^*]+)\*\*", unlinked)
    return "".join(
        f"*{plain(piece)}*" if index % 3 else plain(piece)
        for index, piece in enumerate(pieces)
        if piece
    )


def table(rows: list[str]) -> str:
    """As a list of terms, since a terminal has no room for columns of prose."""
    heads, _, *body = ([cell.strip() for cell in re.split(r"(?<!\\)\|", row)[1:-1]] for row in rows)
    items = []
    for term, *cells in body:
        told = [
            f"{head}: {cell}" if head and len(heads) > 2 else cell
            for head, cell in zip(heads[1:], cells)
            if cell
        ]
        term = f"{heads[0]} {term}" if term[:1].isdigit() else term
        items.append(item(inline(term), inline(". ".join(told))))
    return "\n\n".join(items)


def prose(block: str) -> str:
    if block.startswith("|"):
        return table(block.splitlines())
    if block.startswith("#"):
        level, title = block.split(" ", 1)
        return {"#": "# DESCRIPTION", "##": f"# {title.upper()}"}.get(level, f"## {title}")
    if re.match(r"- |\d\. ", block):
        points = re.split(r"^(?:- |\d\. )", block, flags=re.M)[1:]
        return "\n".join("- " + inline(" ".join(point.split())) for point in points)
    return inline(" ".join(block.split()))


def from_markdown(markdown: str) -> str:
    blocks = []
    for index, part in enumerate(re.split(r"^```.*\n", markdown, flags=re.M)):
        if index % 2:
            blocks.append(literal(part))
            continue
        paragraphs = (lines for filled, lines in groupby(part.splitlines(), bool) if filled)
        blocks += [prose("\n".join(lines)) for lines in paragraphs]
    return "\n\n".join(blocks)
