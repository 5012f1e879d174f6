"""Finds the samples in a Markdown page, by the rules in docs/contributing.md."""

import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# The kind of block that must follow each marker.
MARKERS = {"compile only": "swift", "manifest": "swift", "prints": "text"}
# These mark a block of any kind, for the shell samples.
SHELL_MARKER = re.compile(r"(file|run by) (\S+)")
IMPORT = re.compile(r"^[ \t]*((?:@\w+(?:\(\w+\))? +)*)(?:\w+ +)?import +(?:[a-z]+ +)?(\w+).*", re.MULTILINE)
# Outside a test, an `#expect` that fails says nothing. A program that runs calls this function in its place.
EXPECT_CALL = re.compile(r"#expect\((?!\s*\w+:)")
EXPECT_FUNCTION = """
func checkExpectation(_ holds: Bool, _ comment: String = "", file: StaticString = #file, line: UInt = #line) {
    precondition(holds, "An expectation failed. " + comment, file: file, line: line)
}
"""


class PageError(Exception):
    """A fault in a page. Its text starts with the page and line."""


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    text: str
    marker: str | None = None

    def error(self, message: str) -> PageError:
        return PageError(f"{self.page}:{self.line}: error: {message}")

    def located(self, text: str) -> str:
        """The text, for which the compiler will name this block's page and lines."""
        return f"#sourceLocation(file: {json.dumps(str(self.page), ensure_ascii=False)}, line: {self.line})\n{text}"


@dataclass
class Program:
    blocks: list[Block] = field(default_factory=list)
    results: list[Block] = field(default_factory=list)

    def source(self) -> str:
        """Blocks that must not run go after those that do, since the compiler warns of code after an endless call."""
        blocks = sorted(self.blocks, key=lambda block: bool(self.results) and block.marker == "compile only")
        return "".join(block.located(block.text) for block in blocks)

    def runnable_source(self) -> str:
        """The source with only the imports left of the blocks that must not run, and with its expectations in force."""
        source = "".join(
            block.located(imports_only(block.text) if block.marker == "compile only" else block.text)
            for block in self.blocks
        )
        source, expectations = EXPECT_CALL.subn("checkExpectation(", source)
        return source + EXPECT_FUNCTION if expectations else source


@dataclass
class Page:
    programs: list[Program]
    manifests: list[Block]


def imports_only(text: str) -> str:
    return "".join(f"{line}\n" if IMPORT.match(line) else "\n" for line in text.splitlines())


def parse(path: Path, text: str) -> Page:
    programs, manifests = [Program()], []
    for kind, block in pieces(path, text):
        program = programs[-1]
        if kind == "new program":
            programs.append(Program())
        elif block.marker == "manifest":
            manifests.append(block)
        elif block.marker == "prints":
            if not program.blocks or program.blocks[-1].marker == "compile only":
                raise block.error("a result must follow a swift block that runs")
            program.results.append(block)
        elif kind == "swift":
            program.blocks.append(block)
    return Page([program for program in programs if program.blocks], manifests)


def pieces(path: Path, text: str) -> Iterator[tuple[str, Block]]:
    """Each fenced block with its language, each hidden block with its own, and each start of a new program."""
    lines = enumerate(text.splitlines(), start=1)

    def block_until(end: str, start: int, marker: str | None) -> Block:
        body = ""
        for _, line in lines:
            if re.fullmatch(end, line.strip()):
                return Block(path, start + 1, textwrap.dedent(body), marker)
            body += f"{line}\n"
        raise Block(path, start, "").error("this block never ends")

    marker = None
    for number, line in lines:
        line = line.strip()
        here = Block(path, number, "")
        fence = re.fullmatch(r"(`{3,}|~{3,}) *(\w*)[^`]*", line)
        language = fence[2].lower() if fence else None
        if marker and marker in MARKERS and line and language != MARKERS[marker]:
            raise here.error(f"a {MARKERS[marker]} block must follow <!-- {marker} -->")
        if fence:
            yield language or "", block_until(f"{fence[1]}+", number, marker)
            marker = None
        elif line in ("<!-- swift", "<!-- sh"):
            yield line.removeprefix("<!-- "), block_until("-->", number, None)
        elif hidden := re.fullmatch(r"<!-- swift (.*)-->", line):
            yield "swift", Block(path, number, f"{hidden[1]}\n")
        elif line == "<!-- new program -->":
            yield "new program", here
        elif (comment := re.fullmatch(r"<!-- (.*) -->", line)) and (
            comment[1] in MARKERS or SHELL_MARKER.fullmatch(comment[1])
        ):
            marker = comment[1]
        elif line.startswith("<!--"):
            raise here.error("no such marker; docs/contributing.md lists them")
        elif re.fullmatch(r"[>*\-\d. ]+(```|~~~)+ *swift", line, re.IGNORECASE):
            raise here.error("a swift block must start on a line of its own, and not in a quotation")
    if marker and marker in MARKERS:
        raise here.error(f"a {MARKERS[marker]} block must follow <!-- {marker} -->")
