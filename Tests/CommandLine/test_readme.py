"""The README's shell sessions print what it shows."""

import os
import re
import subprocess

from support import BINARY, ROOT, TIMEOUT_SECONDS, CommandTest


class Readme(CommandTest):
    def test_each_shell_session_prints_what_is_shown(self):
        sessions = re.findall(r"^```console\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
        self.assertEqual(len(sessions), 2)
        self.env["PATH"] = os.path.dirname(BINARY) + os.pathsep + self.env["PATH"]
        for session in sessions:
            lines = session.splitlines(keepends=True)
            typed = "".join(line[2:] for line in lines if line.startswith(("$ ", "> ")))
            shown = "".join(line for line in lines if not line.startswith(("$ ", "> ")))
            printed = subprocess.check_output(
                ["bash", "-ec", typed], cwd=self.folder, env=self.env, text=True, timeout=TIMEOUT_SECONDS
            )
            self.assertEqual(printed, shown)
        self.assertIn("Revenue", (self.folder / "shop.html").read_text())
