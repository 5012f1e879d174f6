"""The read command: filters, formats, following and consumers."""

import csv
import io
import json
import os
import pty
import subprocess

from support import BINARY, TIMEOUT_SECONDS, CommandTest


class Read(CommandTest):
    def setUp(self):
        super().setUp()
        self.append(
            {"type": "even" if n % 2 == 0 else "odd", "time": f"2001-01-0{n}", "data": {"n": n}} for n in range(1, 7)
        )

    def positions(self, *words):
        return [event["position"] for event in self.read(*words)]

    def test_a_limit_counts_what_passes_every_filter(self):
        self.assertEqual(self.positions("--where", "data.n>2", "--limit", 2), [3, 4])
        self.assertEqual(self.positions("--where", "data.n<6", "--type", "even", "--backward", "--limit", 1), [4])
        self.assertEqual(self.positions("--limit", 0), [])

    def test_a_long_read_keeps_its_order_and_its_filter(self):
        self.append({"type": "t", "data": {"n": n, "pad": "x" * 200}} for n in range(7, 12001))
        self.assertEqual(self.positions("--where", "data.n!=5000"), [n for n in range(1, 12001) if n != 5000])
        self.assertEqual(self.positions("--backward"), list(range(12000, 0, -1)))

    def test_times_may_be_local_or_relative(self):
        self.assertEqual(self.positions("--since", "2001-01-05", "--tz", "America/New_York"), [6])
        self.assertEqual(self.todolog("read", "--since", "1h", "--exit-status", status=1).stdout, "")
        self.todolog("read", "--until", "1h", "--exit-status")

    def test_csv_has_a_row_for_each_event(self):
        rows = list(csv.DictReader(io.StringIO(self.todolog("read", "--format", "csv").stdout)))
        self.assertEqual([json.loads(row["data"])["n"] for row in rows], [1, 2, 3, 4, 5, 6])

    def test_fields_choose_the_columns(self):
        self.append({"type": "t", "data": {"n": -n, "pad": "x" * 200}} for n in range(7, 6001))
        rows = self.todolog("read", "--format", "csv", "--fields", "position,data.n").stdout.splitlines()
        self.assertEqual(rows, ["position,data.n"] + [f"{n},{n if n < 7 else -n}" for n in range(1, 6001)])
        table = self.todolog("read", "--format", "table", "--fields", "time,type", "--limit", 1).stdout
        self.assertEqual(table.split(), ["time", "type", "2001-01-01T00:00:00Z", "odd"])
        self.assertIn("--format csv", self.complaint("read", "--fields", "type"))

    def test_a_field_that_no_event_has_gets_a_warning(self):
        self.append([{"type": "t", "data": {"env": "test"}}])
        self.assertIn("did you mean data.env?", self.todolog("read", "--where", "data.evn!=test").stderr)
        self.assertIn("data.total", self.todolog("read", "--format", "csv", "--fields", "data.total").stderr)
        self.assertEqual(self.todolog("read", "--where", "data.env!=test").stderr, "")
        self.assertEqual(self.todolog("read", "--consumer", "c", "--where", "data.total>1").stderr, "")

    def test_the_pattern_sign_of_other_tools_gets_a_warning(self):
        self.assertIn("type~PATTERN", self.todolog("read", "--where", "type =~ ^e").stderr)
        self.assertEqual(self.todolog("read", "--where", 'type="~e"').stderr, "")

    def test_a_terminal_gets_no_control_characters_but_a_pipe_does(self):
        self.append([{"type": "\x1b[2J\x9b"}])
        words = ["read", "--format", "csv", "--after", "6"]
        self.assertIn("\x1b[2J\x9b", self.todolog(*words).stdout)
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        subprocess.run([BINARY, *words], stdout=terminal, env=self.env, check=True)
        os.close(terminal)
        with open(screen, closefd=False) as shown:
            shown.readline()
            self.assertIn(r"\u001b[2J\u009b", shown.readline())

    def test_a_cursor_remembers_its_filters_until_it_is_reset(self):
        consumer = ["--consumer", "c", "--until", "1h"]
        self.assertEqual(self.positions(*consumer, "--type", "odd", "--limit", 2), [1, 3])
        self.assertIn("types(odd) until(", self.complaint("read", *consumer, "--type", "even"))
        self.assertEqual(self.positions(*consumer, "--type", "odd"), [5])
        self.assertEqual(self.positions(*consumer, "--type", "even", "--after", 2), [4, 6])
        self.assertEqual(self.positions(*consumer, "--type", "even"), [])

    def test_a_cursor_stays_when_the_output_fails(self):
        with open("/dev/full", "wb") as full:
            subprocess.run([BINARY, "read", "--consumer", "c"], stdout=full, stderr=subprocess.DEVNULL, env=self.env)
        self.assertEqual(len(self.positions("--consumer", "c")), 6)

    def test_a_follower_prints_new_commits_and_ends_at_its_limit(self):
        follower = self.spawn("read", "--follow", "--consumer", "c", "--where", "data.n>=6", "--limit", 2)
        self.assertEqual(json.loads(follower.stdout.readline())["position"], 6)
        self.append({"type": "t", "data": {"n": n}} for n in (0, 9, 9))
        self.assertEqual(json.loads(follower.stdout.readline())["position"], 8)
        self.assertEqual(follower.wait(TIMEOUT_SECONDS), 0)
        self.assertEqual(self.positions("--consumer", "c", "--where", "data.n>=6"), [9])
