#!/usr/bin/env python3
"""Writes the man pages, and prints their names. Usage: manuals.py SKILLRUN MAN-FOLDER

Each template beside this file is Markdown, in which a line may stand for other text:
{{commands}} for all that --help says, {{synopsis}} for the usage lines, and {{FILE}} or
{{FILE#Heading}} for a page of docs/ or one section of it.
"""

import gzip
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
DOCS = HERE.parents[1] / "docs"


def output_of(*command: str, given: str = "") -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, encoding="utf-8",
                          check=True).stdout


def literal(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|#])", r"\\\1", text)


def usages(binary: str) -> list[tuple[str, str]]:
    return re.findall(r"^  skillrun (\S+) *(.*)$", output_of(binary, "--help"), re.M)


def describe_command(binary: str, name: str) -> str:
    text = output_of(binary, name, "--help")
    usage, summary = text.split("\n\n")[:2]
    options, examples = text.split("\nExamples:\n")
    parts = [f"## {name}", literal(usage.splitlines()[1].strip()), literal(summary)]
    for option, meaning in re.findall(r"^  (?!-h,)((?:-\w, )?--\S+) +(.*)$", options, re.M):
        parts.append(f"**{literal(option)}**\n: {literal(meaning)}")
    return "\n\n".join([*parts, f"Examples:\n\n```\n{examples.rstrip()}\n```"])


def excerpt(name: str, heading: str) -> str:
    """A section, or a whole page, without its heading. Links lose their targets."""
    text = (DOCS / name).read_text(encoding="utf-8")
    pattern = rf"^#+ {re.escape(heading)}\n(.*?)(?=^#+ |\Z)" if heading else r"\n(.*)"
    found = re.search(pattern, text, re.M | re.S)
    if not found:
        sys.exit(f"manuals.py: docs/{name} has no section \"{heading}\"")
    return re.sub(r"\[([^]]+)\]\([^)\s]+\)", r"\1", found[1])


def expand(binary: str, key: str) -> str:
    if key == "synopsis":
        return "  \n".join(f"**skillrun {name}** {literal(rest)}" for name, rest in usages(binary))
    if key == "commands":
        return "\n\n".join(describe_command(binary, name) for name, _ in usages(binary))
    name, _, heading = key.partition("#")
    return excerpt(name, heading)


def main(binary: str, folder: str) -> None:
    version = output_of(binary, "--version").strip()
    for template in sorted(HERE.glob("*.md")):
        title, section = template.stem.split(".")
        markdown = re.sub(r"^\{\{(.+)\}\}$", lambda key: expand(binary, key[1]),
                          template.read_text(encoding="utf-8"), flags=re.M)
        roff = output_of("lowdown", "-s", "-tman", "--out-no-smarty", f"-Mtitle={title.upper()}",
                         f"-Msection={section}", f"-Msource={version}", given=markdown)
        roff = roff.replace(r"\fC", r"\f(CR")  # mandoc and newer groff have no font "C"
        name = f"man{section}/{template.stem}.gz"
        page = Path(folder, name)
        page.parent.mkdir(parents=True, exist_ok=True)
        # The first line tells man that the page has tables.
        page.write_bytes(gzip.compress(f"'\\\" t\n{roff}".encode(), mtime=0))
        page.chmod(0o644)
        print(name)


if __name__ == "__main__":
    main(*sys.argv[1:])
