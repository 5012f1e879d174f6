"""export, replay and sessions."""

import json
import subprocess

from support import ROOT, CommandTest, jsonl, parse_jsonl

FIXTURE = ROOT / "Fixtures/moving-house.jsonl"


def write(todo, **fields):
    return {"type": "RequestWriteTodo", "data": {"id": todo, **fields}}


def toggle(todo):
    return {"type": "RequestToggleCompleteTodoViewModel", "data": {"id": todo}}


class SessionTest(CommandTest):
    def export(self, *words):
        return parse_jsonl(self.todolog("export", *words, "-o", "-").stdout)

    def replay(self, lines, *words, status=0):
        return self.answer("replay", "-", *words, stdin=jsonl(lines), status=status)


class Exporting(SessionTest):
    def test_the_events_are_those_that_read_prints(self):
        self.append([write("a", title="A"), {"type": "ping"}, toggle("a")])
        header, *events = self.export()
        self.assertEqual(events, self.read())
        self.assertEqual(list(header.items())[:3], [("todolog", "session"), ("format", 1), ("events", 8)])

    def test_a_range_grows_to_whole_cascades(self):
        self.append([write(name, title=name) for name in "abcd"])
        lines = self.export("--after", 4, "--through", 7)
        self.assertEqual([event["position"] for event in lines[1:]], [4, 5, 6, 7, 8, 9])
        self.assertEqual([todo["id"] for todo in self.replay(lines)["todos"]], ["c", "b", "a"])

    def test_a_named_session_leaves_out_other_streams_and_says_what_it_holds(self):
        self.append([write("a", title="A"), write("b", title="B")])
        self.append([toggle("a"), {"type": "click", "stream": "screen"}], "--session", "bug")
        self.append([toggle("b"), {"type": "salary", "stream": "private"}])
        self.append([toggle("a")], "--session", "bug")
        said = self.todolog("export", "--session", "bug", "-o", "bug.jsonl.lz4").stderr
        self.assertIn("the streams todos, screen, and 2 earlier todos", said)
        text = subprocess.run(["lz4", "-dc", self.folder / "bug.jsonl.lz4"], capture_output=True, check=True).stdout
        self.assertNotIn(b"salary", text)
        self.assertEqual(self.answer("replay", "bug.jsonl.lz4")["compared"], 9)
        listed = self.answer("sessions")
        self.assertEqual([listed[key] for key in ("name", "inputs", "from", "through")], ["bug", 3, 7, 20])
        self.assertIn("did you mean 'bug'", self.complaint("export", "--session", "bugs", "-o", "x"))

    def test_an_empty_range_replays_to_its_starting_state(self):
        self.append([write("a", title="A")])
        replay = self.replay(self.export("--after", 99))
        self.assertEqual((replay["events"], len(replay["todos"])), (0, 1))


class Replaying(SessionTest):
    def setUp(self):
        super().setUp()
        self.append([write("a", title="A"), write("b", title="B"), toggle("a")])
        self.lines = self.export()

    def test_the_fixture_replays(self):
        self.assertIn("no divergence.", self.todolog("replay", FIXTURE).stdout)

    def test_a_divergence_reads_as_a_diff(self):
        self.lines[10]["data"]["title"] = "Z\x1b[2J"
        shown = self.todolog("replay", "-", stdin=jsonl(self.lines), status=1).stdout
        self.assertIn("position 10: ResponseTodoViewModel from ViewModelServer differs in data.title", shown)
        self.assertRegex(shown, r'cause +ResponseTodo at 9.*\n- recorded +"Z\\u001b\[2J"\n\+ replayed +"A"')

    def test_a_missing_or_extra_event_diverges(self):
        header, *events = self.lines
        shorter = self.replay([{**header, "events": 9}, *events[:-1]], status=1)["diverged"]
        longer = self.replay([{**header, "events": 11}, *events, {**events[-1], "position": 11}], status=1)["diverged"]
        self.assertEqual(
            [(found["kind"], found["position"]) for found in (shorter, longer)], [("extra", 10), ("missing", 11)]
        )

    def test_another_final_state_diverges(self):
        self.lines[0]["servers"][0]["finalState"]["todos"][1]["title"] = "Z"
        self.assertEqual(self.replay(self.lines, status=1)["diverged"]["path"], "state.todos.1.title")

    def test_the_trace_hangs_each_event_from_its_cause(self):
        shown = self.todolog("replay", "--trace").stdout
        self.assertRegex(
            shown, r"7  RequestToggle.*\n +8  └─ RequestWriteTodo ViewModelServer.*\n +9     └─ ResponseTodo "
        )
        cascade = parse_jsonl(self.todolog("replay", "--trace", "--json").stdout)[2]["cascade"]
        self.assertEqual([event["cause"] for event in cascade], [None, 7, 8, 9])

    def test_playing_in_recorded_time_shows_each_cascade(self):
        self.assertEqual(self.todolog("replay", "--speed", 1000).stdout.count("ResponseTodoViewModel"), 3)
        self.assertIn("above 0", self.complaint("replay", "--speed", 0))

    def test_skipping_shows_what_the_input_did(self):
        self.assertRegex(self.todolog("replay", "--skip", 7).stdout, r'A \(a\)\n +completedAt: "\d{4}-.*" → null')
        self.assertIn("B (b) is never made", self.todolog("replay", "--skip", 4).stdout)
        self.assertEqual(self.replay(self.lines, "--skip", 7)["compared"], 0)

    def test_bare_requests_are_skipped_by_the_positions_that_they_play_at(self):
        replay = self.replay([write(name, title=name) for name in "abc"], "--skip", 1, "--skip", 7)
        self.assertEqual([todo["id"] for todo in replay["todos"]], ["b"])

    def test_bare_requests_are_checked_and_never_called_a_success(self):
        shown = self.todolog("replay", "-", stdin=jsonl([write("a", title="A")])).stdout
        self.assertIn("No response was compared", shown)
        self.assertIn("line 2", self.complaint("replay", "-", stdin=jsonl([toggle("a"), write("a", title=5)])))

    def test_recording_anew_over_the_same_file_accepts_a_change(self):
        self.lines[3]["data"]["title"] = "Z"
        golden = self.write("golden.jsonl", jsonl(self.lines))
        self.todolog("replay", golden, "-o", golden, status=1)
        self.assertEqual(parse_jsonl(golden.read_text()), self.export())

    def test_shrinking_keeps_what_the_input_leans_on_and_drops_earlier_todos(self):
        self.append([write("c", title="C"), write("d", title="D"), toggle("c"), toggle("c"), toggle("b"), toggle("c")])
        lines = self.export("--after", 10)
        lines[-1]["data"]["title"] = "Z"
        self.replay(lines, "--shrink", "-o", "small.jsonl", status=1)
        small = self.answer("replay", "small.jsonl", status=1)
        self.assertEqual((small["inputs"], [todo["id"] for todo in small["todos"]]), (2, ["c"]))
        self.assertIn("nothing to shrink", self.complaint("replay", "--shrink", "-o", "none.jsonl"))

    def test_other_servers_are_named_but_still_shown(self):
        foreign = self.write("bank.jsonl", jsonl(self.lines).replace('"ModelServer"', '"Teller"'))
        self.assertIn("Teller", self.complaint("replay", foreign))
        shown = self.todolog("replay", foreign, "--trace", "--html", "page.html", status=2)
        self.assertIn("ResponseTodo Teller", shown.stdout)
        self.assertIn("Teller", (self.folder / "page.html").read_text())

    def test_cascades_are_unchecked_from_an_erased_event_up_to_the_erase(self):
        self.todolog("list")
        self.todolog("erase", "--tag", "todo:b", "--yes")
        self.append([toggle("a")])
        for replay in (self.answer("replay"), self.replay(self.export())):
            self.assertEqual((replay["diverged"], replay["compared"], replay["unchecked"]), (None, 5, 7))
        self.assertEqual(self.replay(self.read())["unchecked"], 10)
        self.assertIn("7 went unchecked", self.todolog("replay").stdout)
        self.todolog("replay", "-o", "anew.jsonl")
        self.assertEqual(self.answer("replay", "anew.jsonl")["unchecked"], 2)

    def test_a_closed_pipe_does_not_hide_a_divergence(self):
        self.lines[3]["data"]["title"] = "Z"
        process = self.spawn("replay", "-", "--trace")
        process.stdout.close()
        process.stdin.write(jsonl(self.lines).encode())
        process.stdin.close()
        self.assertEqual(process.wait(), 1)

    def test_events_lost_to_damage_leave_their_stretch_unchecked(self):
        segment = self.store / self.answer("info")["segments"][0]["file"]
        self.todolog("compact")
        self.append([toggle("a"), write("c", title="C")])
        content = bytearray(segment.read_bytes())
        content[len(content) // 2] ^= 1
        segment.write_bytes(content)
        self.todolog("repair")
        self.append([write("d", title="D")])
        for replay in (self.answer("replay"), self.replay(self.export())):
            self.assertEqual((replay["diverged"], replay["todos"]), (None, self.answer("list", "--at", "0s")))
            self.assertGreater(replay["unchecked"], 0)

    def test_a_bad_line_is_named(self):
        text = jsonl(self.lines).replace(json.dumps(self.lines[4]), "{oops}")
        self.assertIn("line 5", self.complaint("replay", "-", stdin=text))
