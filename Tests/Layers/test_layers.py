"""Plants faults in a tiny engine, and requires tools/check-layers to name each."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = os.environ.get("BUILD", str(ROOT / ".build"))

ENGINE = {
    "Platform/Clock.swift": "import EventStorePlatform\nstruct Clock {}",
    "Model/Event.swift": "// A LogWriter stores it.\nstruct Event { let clock = Clock() }",
    "Format/Frame.swift": "struct Frame { let event = Event() }",
    "Log/LogWriter.swift": "struct LogWriter { let frame = Frame() }",
    "Caches/Index.swift": "// It has no LogWriter.\nstruct Index {}",
    "Read/View.swift": "struct View { let index = Index() }",
    "Dependants/Cursor.swift": "struct Cursor { let view = View() }",
    "Commit/Pipeline.swift": "struct Pipeline { let writer = LogWriter(), view = View() }",
    "Upkeep/Eraser.swift": "extension Event { func erase() {} }",
    "API/Store.swift": "struct Store { let pipeline = Pipeline() }",
}


def check(planted):
    with tempfile.TemporaryDirectory() as sources:
        for name, code in (ENGINE | planted).items():
            path = Path(sources, name)
            path.parent.mkdir(exist_ok=True)
            path.write_text(code + "\n")
        return subprocess.run([ROOT / "tools/check-layers", BUILD, sources], capture_output=True, text=True)


class LayerTests(unittest.TestCase):
    def assert_caught(self, name, code, rule):
        result = check({name: code})
        self.assertEqual(result.returncode, 1)
        self.assertIn(rule, result.stderr)
        self.assertIn(name, result.stderr)

    def test_references_that_point_down_pass(self):
        result = check({})
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_a_type_of_a_higher_layer_is_caught(self):
        self.assert_caught("Upkeep/Planted.swift", "let store = Store()", "Upkeep may use only")

    def test_a_method_that_a_higher_layer_adds_is_caught(self):
        self.assert_caught("Format/Planted.swift", "func f() { Event().erase() }", "Format may use only")

    def test_a_reader_that_names_the_writer_is_caught(self):
        for layer in ("Read", "Caches"):
            self.assert_caught(f"{layer}/Planted.swift", "let writer = LogWriter()", "must not reach the writer")

    def test_a_call_on_the_system_is_caught(self):
        for line in ("import EventStorePlatform", "@preconcurrency import func Glibc.open"):
            self.assert_caught("Log/Planted.swift", line, "Only Platform calls the system")

    def test_a_file_in_no_layer_is_caught(self):
        self.assert_caught("Helpers/Planted.swift", "struct Helper {}", "belongs to a layer")
