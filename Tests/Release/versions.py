"""The releases and today's version, as tools/check-release built them, and a way to compare what they answer."""

import json
import os
import re
import sqlite3
import subprocess
import tempfile
import unittest
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Version:
    name: str
    source: Path
    todolog: Path
    apps: Path

    def program(self, name: str) -> Path:
        return self.todolog if name == "todolog" else self.apps / ".build/debug" / name


WORK = Path(os.environ["RELEASE_FOLDER"])
FIRST_WORK = Path(os.environ["FIRST_FOLDER"])
FIRST = Version("the first release", FIRST_WORK / "source", Path(os.environ["FIRST_TODOLOG"]), FIRST_WORK)
RELEASE = Version("the release", WORK / "source", Path(os.environ["RELEASED_TODOLOG"]), WORK / "released")
TODAY = Version("today's version", Path(__file__).resolve().parents[2], Path(os.environ["TODOLOG"]), WORK / "today")

# Two runs of one program differ in generated ids, in readings of the clock, and in what follows from those.
GENERATED_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
DAYS = "|".join(f"{datetime.now(UTC) + timedelta(days=offset):%F}" for offset in (0, 1))
VARYING_TEXT = re.compile(rf"{GENERATED_ID}|(?:{DAYS})(?:T[\d:.]+Z)?")
VARYING_KEYS = {"digest", "medianSecondsToComplete"}
# Sizes and lists of files follow from the layout, and today's version writes the newest format.
VARYING_KEYS |= {
    "bytes",
    "bytesBefore",
    "copiedBytes",
    "segmentBytes",
    "segments",
    "segmentsToRepack",
    "caches",
    "format",
}


def jsonl(values: Iterable[Any]) -> str:
    return "".join(f"{json.dumps(value)}\n" for value in values)


def differences(released: Any, later: Any, path: str = "output") -> Iterator[str]:
    """Where a later answer departs from the release's. Its objects may have more keys."""
    if isinstance(released, dict) and isinstance(later, dict):
        for key, value in released.items():
            if key not in later:
                yield f"{path} has lost the key {key}"
            elif key not in VARYING_KEYS or type(value) is not type(later[key]):
                yield from differences(value, later[key], f"{path}.{key}")
    elif isinstance(released, list) and isinstance(later, list):
        for index, pair in enumerate(zip(released, later, strict=False)):
            yield from differences(pair[0], pair[1], f"{path}[{index}]")
        if len(released) != len(later):
            yield f"{path} has {len(later)} items, not {len(released)}"
    elif released != later or type(released) is not type(later):
        yield f"{path} is {later!r}, not {released!r}"


def parse_line(line: str) -> Any:
    try:
        return json.loads(line, parse_float=Decimal, parse_int=Decimal)
    except ValueError:
        return line


class TwinTest(unittest.TestCase):
    """Runs each command twice: by a release in the folder `control`, and by today's version in the folder `trial`.

    Today's version never touches the control, so whatever it answers is what the release's users expect.
    """

    release = RELEASE

    def setUp(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="todolog-release-"))).resolve()
        self.control, self.trial = folder / "control", folder / "trial"
        self.control.mkdir()
        self.trial.mkdir()
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("TODOLOG_", "XDG_"))}
        self.env |= {"HOME": str(folder), "TODOLOG_STORE": "store", "no_proxy": "127.0.0.1"}
        self.env["SWIFT_BACKTRACE"] = "enable=no"
        self.history: list[str] = []

    def write(self, name: str, text: str) -> None:
        for folder in (self.control, self.trial):
            (folder / name).write_text(text)

    def run_in(self, folder: Path, version: Version, words: list[str], stdin: str = "", status: int = 0) -> list[Any]:
        """Runs one program, checks its exit status, and returns its lines, parsed where they are JSON."""
        done = subprocess.run(
            [version.program(words[0]), *words[1:]],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            cwd=folder,
            env=self.env,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        if done.returncode != status:
            self.report(
                f"In the {folder.name}, {version.name} exits with {done.returncode}, not {status}.", done.stderr
            )
        output = VARYING_TEXT.sub("varies", done.stdout.replace(str(folder), "."))
        return [parse_line(line) for line in output.split("\n") if line]

    def prepare(self, *words: object, stdin: str = "", status: int = 0) -> list[Any]:
        """Has the release run a command in both folders. Returns its answer."""
        return self.compare(self.release, [str(word) for word in words], stdin, status)

    def agree(self, *words: object, stdin: str = "", status: int = 0) -> list[Any]:
        """Checks that today's version answers in the trial as the release does in the control. Returns that answer."""
        return self.compare(TODAY, [str(word) for word in words], stdin, status)

    def compare(self, version: Version, command: list[str], stdin: str, status: int) -> list[Any]:
        self.history.append(f"{' '.join(command)}  # {version.name}")
        expected = self.run_in(self.control, self.release, command, stdin, status)
        if found := list(differences(expected, self.run_in(self.trial, version, command, stdin, status))):
            self.report(f"In the trial, {version.name} gives another answer:", *found[:10])
        return expected

    def query(self, file: str, statement: str) -> list[Any]:
        """Runs SQL on a database in both folders, checks that the rows agree, and returns them."""
        answers = []
        for folder in (self.control, self.trial):
            with closing(sqlite3.connect(folder / file, isolation_level=None)) as database:
                answers.append(database.execute(statement).fetchall())
        self.assertEqual(answers[0], answers[1], statement)
        return answers[0]

    def report(self, *lines: str) -> None:
        self.fail("\n".join([*lines, "The last commands, ending with this one:", *self.history[-15:]]))
