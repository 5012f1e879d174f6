"""What holds for every command: arguments, help, the store's place, and output."""

import os
import pty
import re
import stat
import subprocess

from support import BINARY, TIMEOUT_SECONDS, CommandTest


class Arguments(CommandTest):
    def test_every_command_has_help_with_examples(self):
        commands = re.findall(r"^  ([a-z][a-z-]*)  +[A-Z]", self.todolog("--help").stdout, re.MULTILINE)
        self.assertIn("append", commands)
        for command in commands:
            with self.subTest(command):
                self.assertRegex(self.todolog(command, "--help").stdout, r"Examples:\n  # .*\n  .*todolog ")
        self.assertFalse(self.store.exists())

    def test_mistyped_names_get_a_suggestion(self):
        self.assertIn("'append'", self.complaint("apend"))
        self.assertIn("--stream?", self.complaint("read", "--straem=a"))
        self.assertIn("'table'?", self.complaint("read", "--format", "tabel"))

    def test_wrong_use_is_named(self):
        self.assertIn("needs a value", self.complaint("read", "--limit"))
        self.assertIn("whole number", self.complaint("read", "--limit", "-1"))
        self.assertIn("twice", self.complaint("read", "--stream", "a", "--stream", "b"))
        self.assertIn("takes no value", self.complaint("read", "--backward=1"))
        self.assertIn("'extra'", self.complaint("read", "extra"))

    def test_an_argument_that_is_not_utf8_is_refused_rather_than_mended(self):
        self.assertIn("UTF-8", self.complaint("append", "--type", os.fsdecode(b"caf\xe9")))

    def test_options_stand_anywhere_until_a_double_dash(self):
        self.write("--odd", '{"n":1}')
        self.todolog("--store=other", "append", "--type", "t", "--", "--odd")
        self.assertEqual(self.read("--store", "other")[0]["data"], {"n": 1})

    def test_bash_completes_commands_options_and_choices(self):
        script = self.todolog("completions", "bash").stdout
        cases = {"--store read app": "append", "read --backw": "--backward", "read --format = c": "csv cloudevents"}
        for typed, expected in cases.items():
            complete = f"COMP_WORDS=(todolog {typed}) COMP_CWORD={len(typed.split())}; _todolog; echo ${{COMPREPLY[*]}}"
            self.assertEqual(subprocess.check_output(["bash", "-c", script + complete], text=True).strip(), expected)

    def test_zsh_registers_its_completions(self):
        script = self.write("completions.zsh", self.todolog("completions", "zsh").stdout)
        check = f"autoload compinit; compinit -Du; source {script}; echo $_comps[todolog]"
        self.assertEqual(subprocess.check_output(["zsh", "-fc", check], text=True), "_todolog\n")

    def test_fish_completes_commands_options_and_choices(self):
        script = self.write("completions.fish", self.todolog("completions", "fish").stdout)
        cases = {"--store read app": ["append"], "read --backw": ["--backward"], "read --format cs": ["csv"]}
        cases |= {"--json completions fi": ["fish"], "append --backw": []}
        for typed, expected in cases.items():
            command = ["fish", "--no-config", "-c", f"source {script}; complete -C 'todolog {typed}'"]
            offers = subprocess.check_output(command, text=True, env=self.env, stderr=subprocess.STDOUT).splitlines()
            self.assertEqual([offer.split("\t")[0] for offer in offers], expected, typed)

    def test_a_manual_page_has_every_word_of_the_help(self):
        self.todolog("manual", self.folder)
        for words in (["append"], ["read"], ["stats"], ["stats", "funnel"], ["sync"]):
            roff = ["mandoc", "-T", "utf8", "-O", "width=1000", "-W", "error", self.folder / f"todolog-{words[0]}.1"]
            page = re.sub(".\b", "", subprocess.check_output(roff, text=True)).lower()
            shown = self.todolog(*words, "--help").stdout.lower().split()
            self.assertEqual({word for word in shown if word.rstrip(".:") not in page} - {"usage:", "#"}, set())

    def test_the_usage_puts_options_before_a_command_to_run(self):
        self.assertIn("consume NAME [OPTIONS] -- COMMAND...\n", self.todolog("consume", "--help").stdout)

    def test_the_manual_names_a_folder_that_is_missing(self):
        self.assertIn("nowhere", self.complaint("manual", "nowhere"))


class Location(CommandTest):
    def test_the_default_store_is_empty_until_the_first_write(self):
        del self.env["TODOLOG_STORE"]
        store = self.folder / ".local/share/todolog"
        self.assertEqual(self.read(), [])
        self.assertFalse(store.exists())
        self.assertIn(str(store), self.todolog("append", "--type", "t").stderr)
        self.assertEqual(stat.S_IMODE(store.stat().st_mode), 0o700)
        self.env["XDG_DATA_HOME"] = str(self.folder / "data")
        self.assertEqual(self.read(), [])

    def test_a_named_store_must_exist_or_be_empty(self):
        self.assertIn(str(self.store), self.complaint("read"))
        self.write("notes.txt", "mine")
        self.complaint("append", "--type", "t", "--store", self.folder)
        self.assertEqual(os.listdir(self.folder), ["notes.txt"])


class Output(CommandTest):
    def on_a_terminal(self, *words, **settings):
        reader, writer = pty.openpty()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        env = {name: value for name, value in self.env.items() if name != "NO_COLOR"} | {"TERM": "xterm"} | settings
        subprocess.run([BINARY, *words], stdout=writer, env=env, check=True)
        return os.read(reader, 4096).decode()

    def test_colour_is_only_for_terminals_and_users_text_is_escaped(self):
        self.append([{"type": "a\x1b[2Jb"}])
        table = ("read", "--format", "table")
        self.assertIn("\x1b[1m", self.on_a_terminal(*table))
        for plain in (self.on_a_terminal(*table, NO_COLOR="1"), self.todolog(*table).stdout):
            self.assertNotIn("\x1b", plain)
            self.assertIn("a\\u{1b}[2Jb", plain)

    def test_a_closed_pipe_ends_the_program_quietly(self):
        self.append({"type": "t", "data": n} for n in range(5000))
        for words in (["read"], ["read", "--follow", "--after", 4999]):
            reader = self.spawn(*words)
            reader.stdout.readline()
            reader.stdout.close()
            self.assertEqual((reader.wait(TIMEOUT_SECONDS), reader.stderr.read()), (0, b""))

    def test_with_stdout_closed_nothing_is_written_into_the_store(self):
        self.append([{"type": "t"}])
        closed = ["sh", "-c", '"$0" append --type t --json <&- >&-', BINARY]
        done = subprocess.run(closed, stderr=subprocess.PIPE, env=self.env)
        self.assertEqual(done.returncode, 5)
        self.assertIn(b"The commit itself was made", done.stderr)
        self.assertEqual(self.answer("verify")["events"], 2)

    def test_a_full_disk_under_stdout_is_reported(self):
        self.append([{"type": "t"}])
        with open("/dev/full", "wb") as full:
            done = subprocess.run([BINARY, "read"], stdout=full, stderr=subprocess.PIPE, env=self.env)
        self.assertEqual(done.returncode, 5)
        self.assertIn(b"No space left", done.stderr)
