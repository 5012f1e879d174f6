"""A shell sample that fails, or prints something else, is reported with its line."""

import tempfile
import unittest
from pathlib import Path

from shell import check_samples
from snippets import PageError


class ShellSamples(unittest.TestCase):
    def check(self, text):
        page = Path(self.enterContext(tempfile.TemporaryDirectory())) / "page.md"
        page.write_text(text)
        return check_samples(page, {"shown.example": "real"})

    def test_blocks_share_one_shell_and_its_files(self):
        text = "<!-- file a -->\n```csv\n'$x\n```\n<!-- sh\nb=shown.example\n-->\n"
        self.assertEqual(self.check(text + "```console\n$ cat a; echo $$ $b\n'$x\n… real\n```\n"), 3)

    def test_a_failure_within_a_pipe_names_its_block(self):
        with self.assertRaisesRegex(PageError, r"page.md:5: .* exit 1"):
            self.check("```sh\ntrue\n```\n```sh\nfalse | cat\ntrue\n```\n")

    def test_other_output_is_shown(self):
        with self.assertRaisesRegex(PageError, "printed:\nb"):
            self.check("```console\n$ echo b\na\n```\n")
