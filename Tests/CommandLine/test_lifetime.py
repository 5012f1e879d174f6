"""prune, retract and upgrade."""

import shutil
import sqlite3
from contextlib import closing

from support import ROOT, CommandTest


def ticks(count):
    return [{"type": "tick", "stream": "s", "time": 1767225600 + n * 86400, "data": {"n": n}} for n in range(count)]


class LifetimeTests(CommandTest):
    def positions(self, *words):
        return [event["position"] for event in self.read(*words)]

    def test_nothing_goes_without_yes(self):
        self.append(ticks(10))
        self.assertIn("4 events", self.complaint("prune", "--before", "2026-01-05"))
        self.assertIn("2 events", self.complaint("retract", "--after", 3, "--through", 5))
        self.assertEqual(len(self.read()), 10)

    def test_bad_arguments_are_named(self):
        self.append(ticks(3))
        self.assertIn("--keep-bytes", self.complaint("prune", "--yes"))
        self.assertIn("50MB", self.complaint("prune", "--keep-bytes", "much", "--yes"))
        self.assertIn("1 to 3", self.complaint("retract", "--after", 1, "--through", 9, "--yes"))
        for archive in (self.store, self.store / "snapshots", self.store / "new/../old"):
            self.assertIn("own folder", self.complaint("prune", "--through", 1, "--archive", archive, "--yes"))
        self.assertEqual(len(self.read()), 3)

    def test_stats_and_info_count_what_is_left(self):
        self.append(ticks(10))
        self.todolog("stats")
        self.assertEqual(self.answer("prune", "--through", 4, "--yes"), {"pruned": 4, "first": 5})
        self.assertEqual(self.answer("retract", "--after", 7, "--through", 9, "--yes"), {"retracted": 2})
        self.assertEqual(self.positions(), [5, 6, 7, 10])
        self.assertEqual([self.answer(command)["events"] for command in ("stats", "info", "verify")], [4, 4, 4])
        self.assertEqual(self.answer("info")["streams"], 1)
        self.assertIn("pruned", self.todolog("read", "--after", 2).stderr)

    def test_info_lists_each_removal_since_the_cut(self):
        self.append(ticks(10), "--batch", 1)
        self.todolog("retract", "--after", 1, "--through", 2, "--yes")
        self.append(ticks(2))
        self.todolog("erase", "--stream", "s", "--yes")
        removals = self.answer("info")["removals"]
        self.assertEqual([removal["kind"] for removal in removals], ["retraction", "erase"])
        self.assertLessEqual(self.read()[-1]["recorded"][:19], removals[1]["recorded"][:19])
        self.todolog("prune", "--through", 11, "--yes")
        self.assertEqual(self.answer("info")["removals"], removals[1:])

    def test_older_events_behind_a_younger_one_are_counted(self):
        times = ["2020-01-01", "2062-01-01", "2020-12-31T12:00:00Z", "2020-06-01"]
        self.append({"type": "hit", "time": time} for time in times[:3])
        answer = self.answer("prune", "--before", "2021-01-01", "--yes")
        self.assertEqual((answer["pruned"], answer["olderLeft"], answer["before"]), (1, 1, "2021-01-01T00:00:00Z"))
        self.append([{"type": "hit", "time": times[3]}])
        self.assertIn("position 2", self.complaint("prune", "--before", "2021-01-01", "--yes", status=1))

    def test_a_size_that_names_would_exceed_is_refused_unless_they_are_forgotten(self):
        self.append({"type": "paid", "stream": f"order-{n}", "data": n} for n in range(30_000))
        self.assertIn("--forget-names", self.complaint("prune", "--keep-bytes", "200kB", "--yes", status=3))
        self.assertEqual(self.answer("info")["events"], 30_000)
        self.todolog("prune", "--keep-bytes", "200kB", "--forget-names", "--yes")
        info = self.answer("info")
        self.assertTrue(0 < info["events"] < 30_000 and info["bytes"] <= 200_000, info)
        self.assertIn("pruned", self.complaint("append", "--type", "t", "--stream", "order-1", "--expect-version", 0))

    def test_a_question_says_where_it_begins_or_is_refused(self):
        self.append(ticks(10))
        self.todolog("prune", "--through", 4, "--yes")
        self.assertEqual(self.answer("stats", "--by", "type")["begins"]["position"], 5)
        for reaching in (["--since", "2026-01-04"], ["--after", 3]):
            self.assertIn("2026-01-04T00:00:00.000001Z", self.complaint("stats", "--by", "type", *reaching))
        warnings = [self.todolog("read", "--since", day).stderr for day in ("2026-01-04", "2026-01-05")]
        self.assertEqual(["pruned" in warning for warning in warnings], [True, False])
        for whole in (["--since", "2026-01-05"], ["--after", 4]):
            self.assertEqual(self.answer("stats", "--by", "type", *whole)["rows"][0]["count"], 6)
        self.assertEqual(self.answer("stats", "--by", "type", "--type", "other", "--after", 1)["rows"], [])

    def test_an_erase_that_matches_nothing_changes_nothing(self):
        self.append(ticks(3))
        (self.store / "set-aside").mkdir()
        (self.store / "set-aside/evidence").write_text("what a repair kept")
        files = lambda: {path: path.read_bytes() for path in self.store.rglob("*") if path.is_file()}  # noqa: E731
        before = files()
        self.assertIn("mistyped", self.todolog("erase", "--stream", "mistyped", "--yes").stderr)
        self.assertEqual(files(), before)

    def test_a_forced_consumer_is_told_what_it_missed(self):
        self.append(ticks(10))
        self.read("--consumer", "slow", "--limit", 2)
        self.assertIn("slow", self.complaint("prune", "--through", 6, "--yes", status=3))
        self.todolog("prune", "--through", 6, "--yes", "--force")
        done = self.todolog("read", "--consumer", "slow")
        self.assertIn("3 to 6", done.stderr)
        self.assertEqual(done.stdout.count("\n"), 4)

    def test_an_archive_holds_what_went_at_the_same_positions(self):
        self.append(ticks(10))
        before, archive = self.read(), self.store.parent / "archive"
        for last in (3, 7):
            self.todolog("prune", "--through", last, "--archive", archive, "--yes")
        self.assertEqual(self.read("--store", archive) + self.read(), before)
        self.todolog("prune", "--through", 8, "--yes")
        self.assertIn("ends at position 7", self.complaint("prune", "--through", 9, "--archive", archive))
        self.assertIn("new folder", self.complaint("prune", "--through", 9, "--archive", archive, "--yes"))

    def test_todos_and_their_sessions_outlive_pruning(self):
        self.todolog("add", "Milk")
        end = self.answer("info")["position"]
        self.todolog("add", "Bread", "--session", "later")
        todos = self.answer("list")
        self.assertIn("cascade", self.complaint("retract", "--after", 1, "--through", end, "--yes"))
        self.todolog("prune", "--through", end, "--yes")
        self.assertEqual(self.answer("list"), todos)
        session = self.store.parent / "later.jsonl"
        self.todolog("export", "--session", "later", "-o", session)
        self.assertEqual(self.answer("replay", session)["todos"], todos)
        self.assertEqual(self.answer("replay")["todos"], todos)
        self.todolog("erase", "--stream", "todos", "--yes")
        self.assertEqual(self.answer("list"), [])
        self.assertEqual(
            [path for path in self.store.rglob("*") if path.is_file() and b"Milk" in path.read_bytes()], []
        )

    def test_a_pruned_todo_has_a_true_history_and_a_true_preview_of_its_erase(self):
        todo = self.answer("add", "Milk")["id"]
        self.todolog("prune", "--through", 99, "--yes")
        self.assertIn("what pruned ones had left", self.complaint("erase", "--tag", f"todo:{todo}"))
        self.todolog("done", todo)
        self.assertEqual(self.answer("history", todo)["changes"], ["completed"])
        self.assertIn("pruned", self.todolog("history", todo).stderr)

    def test_part_of_a_todos_history_cannot_be_retracted(self):
        todo = self.answer("add", "Milk")
        start = self.answer("info")["position"]
        self.todolog("done", todo["id"])
        end = self.answer("info")["position"]
        self.assertIn(todo["id"], self.complaint("retract", "--after", start, "--through", end, "--yes"))
        self.todolog("retract", "--after", 0, "--through", end, "--yes")
        self.assertEqual(self.answer("list"), [])

    def test_another_apps_cascades_need_force(self):
        self.todolog("add", "Milk")
        copied = self.todolog("read").stdout.replace('"stream":"todos"', '"stream":"shop"')
        self.todolog("append", stdin=copied)
        self.assertIn("shop", self.complaint("prune", "--through", 99, "--yes", status=3))
        self.todolog("prune", "--through", 99, "--yes", "--force")
        self.assertEqual(self.read(), [])

    def test_an_erase_reaches_whole_pruned_cascades_in_a_mirror(self):
        for title in ("Secret", "Milk"):
            self.todolog("add", title)
        events = self.read()
        cascade = events[0]["cascade"] + 1
        shutil.rmtree(self.store)
        self.append(event | {"stream": "shop", "tags": ["x"] * (event is events[0])} for event in events)
        before, copy = self.read(), self.store.parent / "copy.db"
        self.todolog("mirror", copy)
        self.todolog("prune", "--through", 99, "--yes", "--force")
        self.todolog("erase", "--tag", "x", "--cascades", "--yes")
        self.todolog("mirror", copy)
        with closing(sqlite3.connect(copy)) as db:
            rows = db.execute("select data is null, metadata ->> 'sender' from events order by position").fetchall()
        self.assertEqual(rows, [(n < cascade, event["metadata"].get("sender")) for n, event in enumerate(before)])

    def test_a_store_of_format_1_is_upgraded_once_and_prunes(self):
        shutil.copytree(ROOT / "Fixtures/format-1.store", self.store)
        before = self.read()
        self.assertEqual([self.answer("upgrade")["upgraded"] for _ in range(2)], [True, False])
        self.assertEqual((self.answer("info")["format"], self.read()), (2, before))
        self.todolog("prune", "--through", 2, "--yes")
        self.assertEqual(self.read("--consumer", "reader"), before[3:])
