"""Finds what a release's docs show to users: whole programs, and names in backticks.

As a script, it takes the release's folder and a package's `Sources`. It writes each program there, and prints the lines
that add their targets to the package's manifest.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from snippets import IMPORT, Program, parse

# These pages are for those who change the project, and promise nothing.
DEVELOPERS_PAGES = {"architecture.md", "contributing.md", "engine.md"}
FENCED_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
# A command line, a flag, a variable, JSON, a string or a path.
NOT_SWIFT = re.compile(r'todolog\b|stats |[-${"]|\S*/')
# A name that is no argument label, and what stands in its parentheses.
NAME = re.compile(r"\b([A-Za-z_]\w*)\b(?!:)(?=(?:\(([^()]*)\))?)")


@dataclass(frozen=True)
class Mention:
    name: str
    labels: tuple[str, ...] = ()
    # The type that an initialiser makes.
    owner: str | None = None


def pages(source: Path) -> list[Path]:
    guides = [page for page in sorted(source.glob("docs/*.md")) if page.name not in DEVELOPERS_PAGES]
    return [source / "README.md", *guides, source / "tools/example/README.md"]


def programs(source: Path) -> dict[str, Program]:
    """Each program of the pages, by the name of its target."""
    return {
        re.sub(r"[^A-Za-z0-9]", "_", f"page {page.relative_to(source)} {number}"): program
        for page in pages(source)
        for number, program in enumerate(parse(page, page.read_text()).programs, start=1)
    }


def mentions(text: str) -> set[Mention]:
    """What may be Swift names among a page's backticks, also those in the comments of its Swift."""
    text = FENCED_BLOCK.sub(lambda block: block[2] if block[1] == "swift" else "", text)
    spans = [span for span in re.findall(r"`([^`]+)`", text) if not NOT_SWIFT.match(span)]
    found = set()
    for span in spans:
        for name, arguments in NAME.findall(span):
            labels = tuple(label for label in re.findall(r"(\w+)(?: \w+)?:", arguments) if label != "_")
            if name[0].isupper() and labels:
                found |= {Mention(name), Mention("init", labels, owner=name)}
            else:
                found.add(Mention(name, labels))
    return found


def words_in_code(text: str) -> set[str]:
    """The words of a page's Swift blocks and backticks."""
    code = [body for language, body in FENCED_BLOCK.findall(text) if language == "swift"]
    code += re.findall(r"`([^`]+)`", FENCED_BLOCK.sub("", text))
    return set(re.findall(r"\w+", " ".join(code)))


def add_target(sources: Path, name: str, code: str, modules: set[str]) -> None:
    main = sources / name / "main.swift"
    # A file that is written again is compiled again.
    if not main.exists() or main.read_text() != code:
        main.parent.mkdir(exist_ok=True)
        main.write_text(code)
    needs = ", ".join(f'.product(name: "{module}", package: "todolog")' for module in sorted(modules))
    print(f'package.targets.append(.executableTarget(name: "{name}", dependencies: [{needs}]))')


def add_targets(source: Path, sources: Path) -> None:
    for name, program in programs(source).items():
        imports = {module for _, module in IMPORT.findall(program.source())}
        modules = {module for module in imports if (source / "Sources" / module).is_dir()}
        code = program.runnable_source() if program.results else program.source()
        add_target(sources, name, code, modules)
        if code != program.source():
            add_target(sources, f"{name}_whole", program.source(), modules)


if __name__ == "__main__":
    add_targets(Path(sys.argv[1]), Path(sys.argv[2]))
