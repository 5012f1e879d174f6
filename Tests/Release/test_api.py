"""What the release's docs show of its libraries is still there. tools/check-release has compiled their programs."""

import json
import subprocess
import tempfile
import unittest
from functools import cache
from pathlib import Path

from check_pages import check_output
from public_api import lost_names, read_api
from user_docs import pages, programs
from versions import RELEASE, TODAY


@cache
def manifest(version):
    with tempfile.TemporaryDirectory() as scratch:
        command = ["swift", "package", "--package-path", version.source, "--scratch-path", scratch, "dump-package"]
        return json.loads(subprocess.check_output(command))


def libraries(version):
    """Each library product with each of its modules."""
    products = [product for product in manifest(version)["products"] if "library" in product["type"]]
    return {(product["name"], module) for product in products for module in product["targets"]}


def api_of(version):
    build = version.todolog.parent
    module_maps = [*(version.source / "Sources").rglob("module.modulemap"), *build.glob("*.build/module.modulemap")]
    # Only the release's modules count, since a name that has moved to a new one needs another import.
    return read_api({module for _, module in libraries(RELEASE)}, build / "Modules", module_maps)


class ReleasedDocs(unittest.TestCase):
    def test_the_products_and_traits_are_still_there(self):
        self.assertIn(("EventStore", "EventStore"), libraries(RELEASE))
        self.assertEqual(libraries(RELEASE) - libraries(TODAY), set())
        released, today = ({trait["name"] for trait in manifest(version)["traits"]} for version in (RELEASE, TODAY))
        self.assertEqual(released - today, set())

    def test_their_programs_print_what_they_show(self):
        runnable = {name: program for name, program in programs(RELEASE.source).items() if program.results}
        self.assertIn("page_README_md_1", runnable)
        for name, program in runnable.items():
            with self.subTest(name):
                check_output(TODAY.program(name), program)

    def test_the_public_names_that_they_mention_are_still_there(self):
        released, today = api_of(RELEASE), api_of(TODAY)
        self.assertIn("EventLog", {declaration.name for declaration in released.declarations})
        lost = [
            f"{page.relative_to(RELEASE.source)} mentions {name}, which is gone."
            for page in pages(RELEASE.source)
            for name in sorted(lost_names(page.read_text(), released, today))
        ]
        if lost:
            self.fail("\n".join(["Programs that follow the release's docs would break:", *lost]))


PAGE = """
A `Log` has `hidden`, `relabelled(from:)`, `widened(to:)`, `inherited` and `shared`.
A `Cursor` has `shared` and `place`.
See also `Log(at: path)`, `Gone`, `unavailable()`,
`ofAnUnnamedType` and `moved`, and the flag `--flag`.
"""
BEFORE = """
public struct Log {
    public var hidden = 0, inherited = 0, shared = 0, unmentioned = 0, flag = 0
    public init(at: String) {}
    public func relabelled(from: Int) {}
    public func widened(to: Int) {}
    public func unavailable() {}
}
public struct Cursor { public var shared = 0, place = 0 }
public struct Gone {}
public struct Unnamed { public var ofAnUnnamedType = 0, moved = 0 }
"""
AFTER = """
public protocol Base {}
extension Base { public var inherited: Int { 0 } }
public struct Log: Base {
    package var hidden = 0
    public func relabelled(after: Int) {}
    public func widened(by: Int = 0, to: Int) {}
    @available(*, unavailable) public func unavailable() {}
}
public struct Checkpoint { public var shared = 0, place = 0, moved = 0 }
public typealias Cursor = Checkpoint
"""


class TheComparison(unittest.TestCase):
    def compiled(self, source):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "Sample.swift").write_text(source)
        subprocess.run(["swiftc", "-emit-module", "-package-name", "sample", "Sample.swift"], cwd=folder, check=True)
        return read_api(["Sample"], folder)

    def test_it_reports_each_mentioned_name_that_is_gone_and_no_harmless_change(self):
        self.assertEqual(
            set(lost_names(PAGE, self.compiled(BEFORE), self.compiled(AFTER))),
            {"Gone", "ofAnUnnamedType"}
            | {f"Log.{member}" for member in ("hidden", "init(at:)", "relabelled(from:)", "shared", "unavailable")},
        )
