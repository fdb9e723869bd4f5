"""make_pages.py PRONY SCDOC DIRECTORY: writes the manual pages, from what is already said once."""

import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from scdoc_text import from_markdown, inline, item, literal, plain

ROOT = Path(__file__).resolve().parent.parent

HEADERS = {
    "board": "read and publish meters in shared memory",
    "client": "read meters with or without a daemon, and measure part of a run",
    "region": "the time and energy of parts of a program",
    "tasks": "fork-join tasks, and a governor that parks workers",
    "load": "cause a known number of events, or replay a load",
    "energystat": "print the energy of a program's stages",
}
TOPICS = {
    ("libprony", 3): ("api", "Prony's C library"),
    ("prony-formats", 5): ("formats", "the files that Prony writes and reads"),
    ("prony-meters", 7): ("meters", "the names and meanings of Prony's meters"),
    ("prony-security", 7): ("security", "the privileges that Prony needs, and what it exposes"),
}


@dataclass
class Page:
    name: str
    section: int
    summary: str
    body: list[str]
    aliases: list[str] = field(default_factory=list)


def output_of(*argv: str) -> str:
    return subprocess.check_output(argv, text=True, env={"LC_ALL": "C"})


def doc(name: str) -> str:
    return from_markdown((ROOT / "docs" / f"{name}.md").read_text())


def see_also(references: list[str], document: str) -> list[str]:
    listed = ", ".join("*" + plain(reference).replace("(", "*(") for reference in references)
    return ["# SEE ALSO", listed, f"_{document}_ in Prony's folder under _share/doc_."]


def doc_of_command(name: str) -> str:
    """The page that the README's table gives for it."""
    row = re.search(rf"^\|.*`(?:prony )?{name}\b.*", (ROOT / "README.md").read_text(), re.M)
    return " and ".join(re.findall(r"\((docs/.*?)\)", row[0])) if row else "README.md"


def command_page(prony: str, name: str) -> Page:
    usage, about, options, example = output_of(prony, name, "--help").split("\n\n")
    summary, _, details = about.partition("\n")
    forms = [f"*prony {name}* {plain(form)}" for form in re.findall(rf"prony {name} (.*)", usage)]
    body = ["# SYNOPSIS", *forms, "# DESCRIPTION", plain(summary + " " + " ".join(details.split()))]

    body.append("# OPTIONS")
    for entry in re.split(r"\n(?=  -|      --)", options)[1:]:
        parts = re.match(r" *((?:-\w, )?--\S+)(?: (\S+))?\s+(.*)", entry, re.S)
        assert parts, entry
        term = f"*{plain(parts[1])}*" + (f" _{plain(parts[2])}_" if parts[2] else "")
        body.append(item(term, plain(" ".join(parts[3].split()))))

    body += ["# EXAMPLE", literal(example.partition("\n")[2].strip())]
    body += see_also(["prony(1)", "prony-meters(7)"], doc_of_command(name))
    return Page(f"prony-{name}", 1, summary[0].lower() + summary[1:].rstrip("."), body)


def main_page(overview: str) -> Page:
    opening = "\n\n".join((ROOT / "README.md").read_text().split("\n\n")[:2])
    body = ["# SYNOPSIS", "*prony* _COMMAND_ [_OPTION_...]", from_markdown(opening), "# COMMANDS"]
    for heading, name, summary in re.findall(r"^(?:(\w.*):|  (\w+) +(.*))$", overview, re.M):
        body.append(f"## {heading}" if heading else item(f"*prony-{name}*(1)", plain(summary)))
    body.append(doc("commands").replace("# DESCRIPTION", "# USAGE"))
    body += see_also([f"{n}({s})" for n, s in TOPICS], "README.md")
    return Page("prony", 1, "tell what a CPU is really doing", body)


def header_page(name: str, summary: str) -> Page:
    """The header is the manual. Each of its functions leads to the page."""
    text = (ROOT / "include/prony" / f"{name}.h").read_text().split("/* The rest is private")[0]
    text = re.sub(r"#ifdef __cplusplus\n.*\n#endif\n|^#.*\n", "", text, flags=re.M)
    functions = re.findall(r"^(?!typedef)\w.*?\b((?:prony_|energy)\w+)\(", text, re.M)
    body = ["# SYNOPSIS", literal(f"#include <prony/{name}.h>")]
    body += [inline("Compile and link with `pkg-config --cflags --libs prony`."), "# DESCRIPTION"]
    body += [literal(re.sub(r"\n{3,}", "\n\n", text)), *see_also(["libprony(3)"], "docs/api.md")]
    return Page(f"prony_{name}", 3, summary, body, functions)


def write(page: Page, version: str, scdoc: str, directory: Path) -> None:
    heading = f'{page.name}({page.section}) "{version}" "Prony Manual"'
    blocks = [heading, "# NAME", plain(f"{page.name} - {page.summary}"), *page.body]
    folder = directory / f"man{page.section}"
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"{page.name}.{page.section}"
    file.write_bytes(subprocess.check_output([scdoc], input="\n\n".join(blocks + [""]).encode()))
    for alias in page.aliases:
        (folder / f"{alias}.{page.section}").symlink_to(file.name)


def main(prony: str, scdoc: str, directory: str) -> None:
    overview = output_of(prony, "--help")
    pages = [command_page(prony, name) for name in re.findall(r"^  (\w+) ", overview, re.M)]
    pages += [header_page(name, summary) for name, summary in HEADERS.items()]
    for (name, section), (source, summary) in TOPICS.items():
        body = [doc(source), *see_also(["prony(1)"], f"docs/{source}.md")]
        pages.append(Page(name, section, summary, body))

    shutil.rmtree(directory, ignore_errors=True)
    version = output_of(prony, "--version").strip()
    for page in [*pages, main_page(overview)]:
        write(page, version, scdoc, Path(directory))


if __name__ == "__main__":
    main(*sys.argv[1:])
