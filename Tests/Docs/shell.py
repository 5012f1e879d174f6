"""Runs the shell samples of the named pages on the command in $TODOLOG, by the rules in docs/contributing.md."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from collector import Collector
from snippets import SHELL_MARKER, Block, PageError, pieces
from support import BINARY, ROOT, TIMEOUT_SECONDS

# Tests/Cluster runs these pages, since it has the servers.
PAGES_WITH_SERVERS = {"cluster.md", "jetstream.md", "offline.md"}
END_OF_BLOCK = "\f"


def samples(page: Path, text: str) -> list[tuple[Block, str, str]]:
    """Each block that is to run, with its commands and the output that it shows."""
    found = []
    for kind, block in pieces(page, text):
        marker = SHELL_MARKER.fullmatch(block.marker or "")
        if marker and marker[1] == "file":
            found.append((block, f"printf %s {shlex.quote(block.text)} >{marker[2]}\n", ""))
        elif marker:
            if not os.access(ROOT / marker[2], os.X_OK):
                raise block.error(f"{marker[2]} is no script")
        elif kind == "sh":
            found.append((block, block.text, "…"))
        elif kind == "console":
            lines = block.text.splitlines(keepends=True)
            typed = "".join(line[2:] for line in lines if line.startswith("$ "))
            found.append((block, typed, "".join(line for line in lines if not line.startswith("$ "))))
    return found


def check_samples(page: Path, addresses: dict[str, str]) -> int:
    """Runs a page's blocks in one shell, with real addresses in place of its own. Returns how many there were."""
    text = page.read_text()
    for shown, real in addresses.items():
        text = text.replace(shown, real)
    blocks = samples(page, text)
    with tempfile.TemporaryDirectory() as folder:
        env = {name: value for name, value in os.environ.items() if not name.startswith(("TODOLOG_", "XDG_"))}
        env |= {"HOME": folder, "PATH": os.path.dirname(BINARY) + os.pathsep + env["PATH"], "no_proxy": "127.0.0.1"}
        script = "".join(f"{commands}printf '{END_OF_BLOCK}'\n" for _, commands, _ in blocks)
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=folder,
            env=env,
            input="",
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    outputs = done.stdout.split(END_OF_BLOCK)
    if done.returncode != 0:
        raise blocks[len(outputs) - 1][0].error(f"this ended with exit {done.returncode}:\n{done.stderr}")
    for (block, _, shown), printed in zip(blocks, outputs[:-1], strict=True):
        if not re.fullmatch(".*".join(map(re.escape, shown.split("…"))), printed, re.DOTALL):
            raise block.error(f"this printed:\n{printed}")
    return len(blocks)


def main() -> None:
    pages = [page for page in map(Path, sys.argv[1:]) if page.name not in PAGES_WITH_SERVERS]
    with Collector() as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        addresses = {
            "https://collector.example": f"http://127.0.0.1:{collector.server_port}",
            "swift run ": f"{ROOT}/tools/example/.build/debug/",
        }
        try:
            print(f"{sum(check_samples(page, addresses) for page in pages)} shell samples ran.")
        except PageError as error:
            sys.exit(str(error))
        finally:
            collector.shutdown()


if __name__ == "__main__":
    main()
