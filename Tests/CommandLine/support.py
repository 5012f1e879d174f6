"""Runs the todolog binary named by $TODOLOG. Each test gets a scratch folder and a store inside it."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BINARY = str(Path(os.environ.get("TODOLOG", ROOT / ".build/debug/todolog")).resolve())
TIMEOUT_SECONDS = 120


def jsonl(values: Iterable[Any]) -> str:
    return "".join(f"{json.dumps(value)}\n" for value in values)


def parse_jsonl(text: str) -> list[Any]:
    return [json.loads(line) for line in text.split("\n") if line]


class CommandTest(unittest.TestCase):
    """Commands run in `self.folder`, on `self.store` unless they pass --store."""

    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="todolog-test-"))
        self.addCleanup(shutil.rmtree, self.folder)
        self.store = self.folder / "store"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("TODOLOG_", "XDG_"))}
        self.env |= {"HOME": str(self.folder), "TODOLOG_STORE": str(self.store)}

    def todolog(self, *words: object, stdin: str | bytes = "", status: int = 0) -> subprocess.CompletedProcess[str]:
        """Runs one command to its end and checks its exit status."""
        done = subprocess.run(
            [BINARY, *map(str, words)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            cwd=self.folder,
            env=self.env,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        stdout, stderr = done.stdout.decode(), done.stderr.decode()
        self.assertEqual(done.returncode, status, f"todolog {words} said: {stderr}")
        return subprocess.CompletedProcess(done.args, done.returncode, stdout, stderr)

    def answer(self, *words: object, stdin: str | bytes = "", status: int = 0) -> Any:
        """The last value that the command prints with --json."""
        return parse_jsonl(self.todolog("--json", *words, stdin=stdin, status=status).stdout)[-1]

    def complaint(self, *words: object, stdin: str | bytes = "", status: int = 2) -> str:
        """What a failing command says on stderr."""
        return self.todolog(*words, stdin=stdin, status=status).stderr

    def append(self, events: Iterable[Any], *words: object, status: int = 0) -> Any:
        return self.answer("append", *words, stdin=jsonl(events), status=status)

    def read(self, *words: object) -> list[Any]:
        return parse_jsonl(self.todolog("read", *words).stdout)

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def spawn(self, *words: object) -> subprocess.Popen[bytes]:
        """Starts a command with unbuffered pipes on all three streams. It is killed when the test ends."""
        pipe = subprocess.PIPE
        command = [BINARY, *map(str, words)]
        process = subprocess.Popen(
            command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, cwd=self.folder, env=self.env
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process
