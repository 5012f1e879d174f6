"""Checks that run against every kind of server: the package's Swift tests, and moving a store in."""

import os
import subprocess
from pathlib import Path

from support import BINARY, ROOT, CommandTest


def start_swift_tests(pattern: str, server: str, **variables: str) -> subprocess.Popen[str]:
    tests = [str(Path(BINARY).with_name("todologPackageTests.xctest")), "--testing-library", "swift-testing"]
    return subprocess.Popen(
        [*tests, "--no-parallel", "--filter", pattern],
        cwd=ROOT,
        env=os.environ | {"TODOLOG_TEST_NODES": server} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def check_library(server: str) -> int:
    """Runs the checks of a back end, and every suite about the API's behaviour. Returns how many of those there are."""
    files = (ROOT / "Tests/EventStoreTests/API").rglob("*Tests.swift")
    suites = [path.stem for path in files if "TestLog()" in path.read_text()]
    tests = start_swift_tests(rf"^EventStoreTests\.({'|'.join(suites)})/|theServerConforms", server)
    said = tests.communicate()[0]
    assert tests.returncode == 0, "\n".join(line for line in said.splitlines() if line[:1] not in "◇✔")
    assert "theServerConforms(_:) with" in said, said
    return len(suites)


def check_moving_in(test: CommandTest) -> None:
    address = test.env.pop("TODOLOG_CLUSTER")
    del test.env["TODOLOG_STORE"]
    test.todolog("add", "Buy milk")
    test.append({"type": "t", "stream": f"s{n % 7}", "data": {"n": n}} for n in range(2500))
    for _ in ("once", "and again, which adds nothing"):
        test.todolog("append", "--cluster", address, "--batch", 1000, stdin=test.todolog("read").stdout)
    moved = test.read("--cluster", address, "--store", "other")
    test.assertEqual([e | {"recorded": 0} for e in moved], [e | {"recorded": 0} for e in test.read()])
