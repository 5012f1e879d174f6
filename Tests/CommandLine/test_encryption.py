"""Keys, conversions, and what stays out of an encrypted store's files."""

import os
import pty
import shutil
import subprocess
import sys

from support import BINARY, ROOT, TIMEOUT_SECONDS, CommandTest

WORD = "zebrafish"


class EncryptionTests(CommandTest):
    def setUp(self):
        super().setUp()
        for name in ("key", "new"):
            self.todolog("keygen", name)

    def fill(self):
        """Leaves the word in every kind of file."""
        event = {"type": WORD, "tags": [WORD], "data": {WORD: WORD}}
        self.append(event | {"stream": f"{WORD}-{n}", "id": f"{WORD}{n}"} for n in range(5000))
        self.todolog("add", WORD)
        self.todolog("prune", "--through", 4500, "--yes")
        self.todolog("read", "--consumer", WORD, "--limit", 7)
        self.todolog("stats", "--by", f"data.{WORD}")

    def state(self):
        cursor = self.answer("consumers")["consumers"][0]["position"]
        return self.read("--type", WORD), cursor, self.todolog("list").stdout

    def assert_hidden(self, folder):
        for path in folder.rglob("*"):
            self.assertNotIn(WORD, path.name)
            self.assertFalse(path.is_file() and WORD.encode() in path.read_bytes(), path)

    def second_reader(self):
        command = [sys.executable, ROOT / "tools/read_store.py", self.store]
        return subprocess.check_output(command, env=self.env, cwd=self.folder, text=True)

    def type_at_prompts(self, words, answers):
        ours, theirs = pty.openpty()
        with subprocess.Popen(
            ["setsid", "--ctty", "--wait", BINARY, *words], stdin=theirs, stdout=theirs, stderr=theirs, env=self.env
        ) as process:
            shown = b""
            for count, answer in enumerate(answers, 1):
                while shown.count(b": ") < count:
                    shown += os.read(ours, 1000)
                os.write(ours, f"{answer}\n".encode())
            status = process.wait(TIMEOUT_SECONDS)
            shown += os.read(ours, 10000)
        os.close(ours)
        os.close(theirs)
        self.assertNotIn(answers[0].encode(), shown)
        return status

    def test_every_kind_of_removal_is_seen_without_the_key(self):
        key = ("--key-file", "key")
        data = {"token": 1, "name": {"$personal": "member:7", "value": "Ann"}}
        self.append(({"type": "t", "stream": f"s{n}", "data": data} for n in range(5)), *key)
        for words in ("--stream s0", "--stream s1 --field data.token", "--position 3"):
            self.todolog("erase", *words.split(), "--yes", *key)
        self.todolog("forget", "member:7", "--yes", *key)
        self.todolog("retract", "--after", 4, "--through", 5, "--yes", *key)
        removals = self.answer("info")["removals"]
        self.assertEqual([removal["kind"] for removal in removals], ["erase"] * 3 + ["forget", "retraction"])
        self.assertEqual(removals, self.answer("info", *key)["removals"])

    def test_each_conversion_keeps_everything(self):
        self.fill()
        before = self.state()
        self.env["TODOLOG_KEY_FILE"] = "key"
        self.todolog("encrypt")
        self.assertEqual(self.state(), before)
        self.assert_hidden(self.store)
        self.todolog("rekey", "--new-key-file", "new")
        self.assertIn("wrong key", self.complaint("read"))
        self.env["TODOLOG_KEY_FILE"] = "new"
        self.assertEqual(self.state(), before)
        self.assertEqual(self.second_reader(), self.todolog("read").stdout)
        self.todolog("decrypt")
        del self.env["TODOLOG_KEY_FILE"]
        self.assertEqual(self.state(), before)
        self.assertTrue(self.answer("verify")["ok"])

    def test_backups_and_archives_are_encrypted_too(self):
        self.env["TODOLOG_KEY_FILE"] = "key"
        self.fill()
        self.todolog("prune", "--through", 4505, "--archive", "old", "--yes")
        self.todolog("backup", "copy")
        for folder in ("store", "old", "copy"):
            self.assert_hidden(self.folder / folder)
        self.assertEqual(len(self.read("--store", "old")), 5)
        self.todolog("rekey", "--new-key-file", "new")
        self.env["TODOLOG_KEY_FILE"] = "new"
        self.assertIn("Rekey it too", self.complaint("prune", "--through", 4506, "--archive", "old", "--yes"))

    def test_the_fixture_opens_in_both_readers(self):
        shutil.copytree(ROOT / "Fixtures/encrypted-2.store", self.store)
        self.assertTrue(self.answer("verify")["ok"])
        self.env["TODOLOG_PASSPHRASE"] = "a fixture, and no secret"
        self.assertEqual(self.second_reader(), self.todolog("read").stdout)
        events = self.read()
        self.assertEqual((len(events), events[-1]["type"]), (53, "rekeyed"))
        self.assertEqual(self.read("--consumer", "reader"), events[3:])
        self.assertIn("Water the plants", self.todolog("list").stdout)
        self.todolog("append", "--type", "t", "--stream", "gone-1", "--expect-version", 2)

    def test_a_key_file_may_be_saved_by_any_editor(self):
        self.todolog("append", "--type", "t", "--key-file", "key")
        digits = (self.folder / "key").read_text().strip()
        for text in (digits, f"\ufeff{digits.upper()}\r\n", f" {digits} \n\n"):
            self.assertEqual(len(self.read("--key-file", self.write("saved", text))), 1)
        self.todolog("append", "--type", "t", "--key-file", "/dev/stdin", stdin=digits)
        self.assertIn("no key file", self.complaint("read", "--key-file", self.write("saved", digits[1:])))
        self.assertNotIn(digits, self.complaint("read", "--key-file", digits))

    def test_a_slip_that_would_leave_data_exposed_is_refused(self):
        self.env["TODOLOG_PASSPHRASE"] = ""
        self.assertIn("is empty", self.complaint("append", "--type", "t"))
        self.assertFalse(self.store.exists())
        self.env["TODOLOG_KEY_FILE"] = "key"
        self.todolog("append", "--type", "t")
        self.assertIn("same", self.complaint("rekey", "--new-key-file", "key"))
        self.assertIn("--allow-plain-text", self.complaint("mirror", "events.db"))

    def test_a_terminal_asks_for_a_passphrase_and_does_not_show_it(self):
        self.todolog("append", "--type", "t")
        self.assertEqual(self.type_at_prompts(["encrypt"], ["swordfish", "swordfist"]), 2)
        self.assertEqual(self.type_at_prompts(["encrypt"], ["swordfish", "swordfish"]), 0)
        self.assertEqual(self.type_at_prompts(["append", "--type", "u"], ["swordfish"]), 0)
        self.env["TODOLOG_PASSPHRASE"] = "swordfish"
        self.assertEqual([event["type"] for event in self.read()], ["t", "u"])
