"""What scripts rely on: consume, pipes, signals, and the short forms that people type."""

import gzip
import signal
from datetime import UTC, datetime, timedelta

from support import TIMEOUT_SECONDS, CommandTest, jsonl, parse_jsonl


class Consume(CommandTest):
    def setUp(self):
        super().setUp()
        self.append({"type": f"deploy.{kind}", "stream": "$(reboot)"} for kind in ("begun", "failed", "done"))

    def consume(self, script, *words, status=0):
        words = ("consume", "alerts", "--attempts", 2, "--backoff", "1ms", *words, "--", "sh", "-c", script)
        return self.todolog(*words, status=status).stdout

    def test_the_command_gets_the_line_and_the_names(self):
        said = self.consume('echo "$TODOLOG_POSITION $TODOLOG_TYPE $TODOLOG_STREAM"; cat', "--type", "deploy.failed")
        names, line = said.splitlines()
        self.assertEqual((names, parse_jsonl(line)), ("2 deploy.failed $(reboot)", self.read()[1:2]))
        self.assertEqual(self.consume("cat", "--type", "deploy.failed"), "")

    def test_a_failure_keeps_the_cursor_before_its_event(self):
        self.assertEqual(self.consume("echo $TODOLOG_POSITION; [ $TODOLOG_POSITION != 2 ]", status=1), "1\n2\n2\n")
        self.assertEqual(self.consume("echo $TODOLOG_POSITION"), "2\n3\n")

    def test_a_parked_event_waits_for_its_retry(self):
        self.consume("[ $TODOLOG_POSITION != 2 ]", "--park", status=1)
        self.assertEqual(self.consume("echo $TODOLOG_POSITION"), "")
        self.assertEqual(self.consume("echo $TODOLOG_POSITION", "--retry-parked"), "2\n")

    def test_a_missing_command_parks_nothing(self):
        self.assertIn("./missing", self.complaint("consume", "alerts", "--park", "--", "./missing"))
        self.assertEqual(self.consume("echo $TODOLOG_POSITION"), "1\n2\n3\n")

    def test_a_name_has_one_reader(self):
        first = self.spawn("consume", "alerts", "--follow", "--", "cat")
        first.stdout.readline()
        self.assertIn("another reader", self.complaint("read", "--consumer", "alerts", status=3))
        self.assertIn("another reader", self.complaint("consumers", "--delete", "alerts", status=3))

    def test_what_a_pipe_never_read_comes_again(self):
        reader = self.spawn("read", "--consumer", "alerts")
        reader.stdout.close()
        reader.wait(TIMEOUT_SECONDS)
        self.assertEqual(len(self.read("--consumer", "alerts")), 3)


class Batches(CommandTest):
    def test_a_signal_first_commits_the_whole_lines(self):
        writer = self.spawn("--json", "append", "--batch", 1000)
        writer.stdin.write(jsonl([{"type": "a"}]).encode())
        writer.stdout.readline()
        writer.stdin.write(b'{"type":"half')
        writer.send_signal(signal.SIGTERM)
        self.assertEqual(writer.wait(TIMEOUT_SECONDS), -signal.SIGTERM)
        self.assertEqual([event["type"] for event in self.read()], ["a"])


class Filters(CommandTest):
    def positions(self, *words):
        return [event["position"] for event in self.read(*words)]

    def test_a_star_is_a_prefix_unless_a_type_is_spelled_so(self):
        self.append({"type": kind} for kind in ("a.x", "a.y", "b.*", "b.x"))
        self.assertEqual((self.positions("--type", "a.*"), self.positions("--type", "b.*")), ([1, 2], [3]))
        self.assertIn("did you mean a.x", self.todolog("read", "--type", "A.x").stderr)

    def test_a_test_on_an_array_looks_at_its_elements(self):
        self.append({"type": "t", "data": {"of": of}} for of in (["red", "blue"], ["blue"], []))
        self.assertEqual(self.positions("--where", "data.of=red"), [1])
        self.assertEqual(self.positions("--where", "data.of!=red"), [2, 3])

    def test_the_order_of_time_keeps_equals_in_the_order_of_the_log(self):
        self.append({"type": "t", "time": f"2026-03-0{day}"} for day in (3, 1, 2, 1))
        self.assertEqual(self.positions("--order", "time"), [2, 4, 3, 1])
        self.assertEqual(self.positions("--order", "time", "--backward", "-n1"), [1])

    def test_a_listed_field_may_hold_a_comma(self):
        self.append([{"type": "t", "data": {"Sum (EUR, net)": 5}}])
        self.assertEqual(self.answer("stats", "--by", "data.Sum (EUR, net),type")["rows"][0]["key"], [5, "t"])
        self.assertIn("t,5", self.todolog("read", "--format", "csv", "--fields", "type, data.Sum (EUR, net)").stdout)

    def test_times_as_people_type_them(self):
        now = datetime.now(UTC)
        times = ["2025-11-30", "2025-12-01", (now - timedelta(days=3)).isoformat(), now.isoformat()]
        self.append({"type": "t", "time": time} for time in times)
        self.assertEqual(self.positions("--since", "2025-12"), [2, 3, 4])
        self.assertEqual(self.positions("--until", "2026"), [1, 2])
        self.assertEqual(self.positions("--since", "yesterday"), [4])


class ShortForms(CommandTest):
    def test_version_list_and_a_title_of_several_words(self):
        self.assertEqual(self.todolog("-V").stdout, self.todolog("--version").stdout)
        self.todolog("add", "Buy", "oat", "milk")
        self.assertIn("Buy oat milk", self.todolog("ls").stdout)


class Limits(CommandTest):
    def test_every_reader_refuses_a_line_without_end(self):
        bomb = self.write("bomb.gz", gzip.compress(b'{"type":"') + gzip.compress(b"a" * 2**24) * 64)
        for command in ("append", "replay", "import-todos"):
            with self.subTest(command):
                self.assertRegex(self.complaint(command, bomb), r"over .*\d")
