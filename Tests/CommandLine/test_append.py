"""The append command: commits, batches, conditions and retries."""

import json
import os
import shlex
import signal
import subprocess
from datetime import datetime

from support import BINARY, TIMEOUT_SECONDS, CommandTest, jsonl, parse_jsonl


def ticks(count, **more):
    return [{"type": "tick", "id": f"t{n}", "data": n, **more} for n in range(count)]


class OneCommit(CommandTest):
    def test_options_describe_one_event_and_leave_stdin_unread(self):
        words = ["--type", "t", "--tag", "x", "--data", '{"n": 1.10}', "--set", 'say=a="b"', "--session", "s"]
        done = self.todolog("append", *words, "--time", "2026-03-01 11:00", "--tz", "+01", stdin='{"type":"unread"}')
        self.assertIn("add -", done.stderr)
        [event] = self.read()
        self.assertEqual(event["data"], {"n": 1.1, "say": 'a="b"'})
        self.assertEqual((event["tags"], event["time"]), (["session:s", "x"], "2026-03-01T10:00:00Z"))

    def test_a_bad_line_in_any_file_writes_nothing(self):
        self.write("good.jsonl", jsonl(ticks(3)))
        self.write("bad.csv", "type,time\nt,2026-03-01\nt,soon\n")
        self.assertIn("bad.csv, line 3", self.complaint("append", "good.jsonl", "bad.csv"))
        self.assertFalse(self.store.exists())

    def test_no_events_is_no_error_and_no_store(self):
        for text in ("", "\n", "[]", "type,time\n"):
            self.assertEqual(self.answer("append", stdin=text)["appended"], 0)
        self.assertFalse(self.store.exists())

    def test_defaults_are_reported(self):
        said = self.todolog("append", stdin=jsonl([*ticks(2), {"type": "t", "time": "2026-03-01"}])).stderr
        self.assertRegex(said, r"2 events took the default time.*--map time=")
        self.assertRegex(said, r"3 events took the default stream.*--map stream=")

    def test_a_dry_run_prints_what_append_would_take(self):
        packed = subprocess.check_output(["lz4", "-c"], input=b"kind;n\na;1\n")
        printed = self.todolog("append", "--map", "type=kind", "--dry-run", stdin=packed).stdout
        self.assertFalse(self.store.exists())
        self.todolog("append", stdin=printed)
        self.assertEqual([(e["type"], e["data"]) for e in self.read()], [("a", {"kind": "a", "n": "1"})])

    def test_a_reused_id_is_a_conflict_unless_skipped(self):
        self.append(ticks(2))
        changed = [ticks(1)[0], {"type": "tick", "id": "t1", "data": "other"}, {"type": "new"}]
        self.assertIn("--skip-conflicts", self.complaint("append", stdin=jsonl(changed), status=3))
        expected = {"appended": 1, "duplicates": 1, "refused": 0, "conflicts": 1, "from": 3, "position": 3}
        self.assertEqual(self.append(changed, "--skip-conflicts"), expected)

    def test_an_expected_version_is_for_one_stream(self):
        events = [{"type": "t", "stream": "a"}, {"type": "t", "stream": "b"}]
        self.assertIn("one stream", self.complaint("append", "--expect-version", 0, stdin=jsonl(events)))

    def test_todo_requests_are_checked_and_refusals_name_their_line(self):
        wrong = jsonl([{"type": "t"}, {"type": "RequestWriteTodo", "data": {"title": 7}}])
        self.assertIn("line 2", self.complaint("append", stdin=wrong))
        self.todolog("append", "--stream", "elsewhere", stdin=wrong)
        blank = jsonl([{"type": "RequestReadTodos"}, {"type": "RequestWriteTodo", "data": {"title": " "}}])
        self.assertIn("line 2: refused", self.complaint("append", stdin=blank, status=1))

    def test_a_load_of_requests_sets_nothing_aside(self):
        self.append([{"type": "RequestWriteTodo", "data": {"title": "Milk"}}])
        self.assertEqual(self.read()[1]["type"], "ResponseTodo")
        self.assertFalse((self.store / "set-aside").exists())

    def test_a_copy_keeps_cascades_and_copying_again_adds_nothing(self):
        self.append([{"type": "RequestWriteTodo", "data": {"title": "Milk"}}, {"type": "t", "tags": ["x"]}])
        printed = self.todolog("read").stdout
        for appended in (2, 0):
            done = self.todolog("append", "--store", "copy", "--batch", 1, "--json", "--session", "s", stdin=printed)
            self.assertEqual(sum(answer["appended"] for answer in parse_jsonl(done.stdout)), appended)
        copied, original = self.read("--store", "copy"), parse_jsonl(printed)
        self.assertEqual([e | {"recorded": 0} for e in copied], [e | {"recorded": 0} for e in original])


class Batches(CommandTest):
    def test_a_bad_line_stops_the_load_and_says_what_was_committed(self):
        self.write("in.jsonl", jsonl(ticks(25)) + "oops\n")
        said = self.complaint("append", "in.jsonl", "--batch", 10)
        self.assertRegex(said, r"(?s)line 26.*through in.jsonl, line 20\. Appended 20 events")
        self.assertEqual(len(self.read()), 20)

    def test_conditions_move_along_and_a_half_done_load_resumes(self):
        guards = ["--batch", 2, "--expect-version", 0]
        self.append(ticks(4), *guards, "--fail-if", '[{"types":["tick"]}]')
        self.assertEqual(self.append(ticks(7), *guards)["position"], 7)
        self.complaint("append", *guards, stdin='{"type":"t"}', status=3)

    def test_a_pause_commits_and_a_rival_breaks_the_condition(self):
        pipe = self.spawn("append", "--batch", 100, "--json", "--expect-version", 0)
        pipe.stdin.write(b'type,n\nt,1\nt,"half a')
        self.assertEqual(json.loads(pipe.stdout.readline())["position"], 1)
        self.append([{"type": "rival"}])
        pipe.stdin.write(b' row"\n')
        self.assertEqual(pipe.wait(TIMEOUT_SECONDS), 3)

    def test_unread_answers_stop_the_load_without_claiming_success(self):
        self.write("in.jsonl", jsonl(ticks(5000)))
        writer = self.spawn("append", "in.jsonl", "--batch", 1, "--json")
        writer.stdout.close()
        self.assertEqual(writer.wait(TIMEOUT_SECONDS), 141)

    def test_control_z_stops_a_load_between_commits(self):
        source = self.enterContext(subprocess.Popen(["yes", '{"type":"a"}'], stdout=subprocess.PIPE))
        self.addCleanup(source.kill)
        command = [BINARY, "append", "--batch", "500", "--json"]
        streams = {"stdin": source.stdout, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        loader = self.enterContext(subprocess.Popen(command, env=self.env, process_group=0, **streams))
        self.addCleanup(loader.kill)
        rival = 0
        for _ in range(10):
            while json.loads(loader.stdout.readline())["position"] < rival:
                pass
            loader.send_signal(signal.SIGTSTP)
            self.assertTrue(os.WIFSTOPPED(os.waitpid(loader.pid, os.WUNTRACED)[1]))
            rival = self.answer("append", "--type", "rival")["position"]
            loader.send_signal(signal.SIGCONT)


class Reports(CommandTest):
    def test_a_load_says_where_it_is_and_how_to_take_it_back(self):
        rows = "type,time\nt,2026-03-02\nt,2026-03-01\n"
        self.todolog("append", "--store", "my store", stdin=rows)
        report = self.todolog("append", "--store", "my store", stdin=rows).stderr
        self.assertIn("positions 3 to 4; its times run from 2026-03-01T00:00:00Z to 2026-03-02T00:00:00Z", report)
        self.assertIn("todolog retract --after 2 --through 4 --store 'my store'\n", report)
        self.todolog(*shlex.split(report.split("To take it back: todolog ")[1].split("\n")[0]), "--yes")
        self.assertEqual([event["position"] for event in self.read("--store", "my store")], [1, 2])

    def test_a_commit_that_stores_nothing_is_from_nowhere(self):
        self.assertEqual([self.append(ticks(2))["from"], self.append(ticks(2))["from"]], [1, None])

    def test_nobody_is_advised_to_retract_the_events_of_others(self):
        pipe = self.spawn("append", "--batch", 1, "--json")
        pipe.stdin.write(b'{"type":"a"}\n')
        pipe.stdout.readline()
        self.append([{"type": "rival"}])
        report = pipe.communicate(b'{"type":"b"}\n', TIMEOUT_SECONDS)[1].decode()
        self.assertIn("Other writers' events", report)
        self.assertNotIn("--through", report)

    def test_a_warning_shows_when_quiet_and_stops_a_strict_load(self):
        rows = "type,time\n"
        self.assertIn("no rows", self.todolog("append", "-q", stdin=rows).stderr)
        self.assertIn("no rows", self.complaint("append", "--strict", stdin=rows))

    def test_a_number_that_is_no_sure_time_needs_its_format(self):
        for number, form, time in [
            ("46082", "excel", "2026-03-01T00:00:00Z"),
            ("794052000.25", "apple", "2026-03-01T10:00:00.25Z"),
            ("86400", "%s", "1970-01-02T00:00:00Z"),
            ("1.77236E+12", "%s", "2026-03-01T10:13:20Z"),
        ]:
            with self.subTest(number):
                rows = f"type,time\nt,{number}\n"
                self.assertIn("--time-format", self.complaint("append", stdin=rows))
                self.todolog("append", "--time-format", form, stdin=rows)
                self.assertEqual(datetime.fromisoformat(self.read()[-1]["time"]), datetime.fromisoformat(time))

    def test_rows_without_the_mapped_time_get_only_what_is_given(self):
        rows = "type,at\na,2026-03-01\nb,\n"
        self.assertIn("--time", self.complaint("append", "--map", "time=at", stdin=rows))
        self.todolog("append", "--map", "time=at", "--time", "2026-01-05", stdin=rows)
        self.assertEqual([event["time"][:10] for event in self.read()], ["2026-03-01", "2026-01-05"])

    def test_a_conflict_names_its_line_and_the_way_out(self):
        self.write("orders.csv", "type,id\nordered,7\npaid,7\n")
        message = self.complaint("append", "orders.csv", status=3)
        self.assertIn("orders.csv, line 3", message)
        self.assertIn("--map id=", message)

    def test_a_csv_file_may_have_one_column(self):
        self.todolog("append", self.write("terms.csv", "search term\nred shoes\n"), "--type", "t", "--strict")
        self.assertEqual(self.read()[0]["data"], {"search term": "red shoes"})

    def test_the_local_zone_may_be_a_rule(self):
        for rule, hour in [("JST-9", "03"), ("CET-1CEST,M3.5.0,M10.5.0/3", "10"), ("<+04>-4", "08")]:
            self.env["TZ"] = rule
            event = self.answer("append", "--dry-run", "--tz", "local", stdin="type,time\nt,2026-07-01 12:00\n")
            self.assertEqual(event["time"], f"2026-07-01T{hour}:00:00Z")
