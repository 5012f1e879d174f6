"""`mirror` and `consumers`."""

import contextlib
import json
import shutil
import sqlite3
import time

from support import TIMEOUT_SECONDS, CommandTest

COLUMNS = ["position", "stream", "version", "type", "id", "time", "recorded", "tags", "metadata", "data"]


def orders(numbers):
    return [{"type": "paid", "stream": f"order-{n % 3}", "tags": ["a", "b"], "data": {"n": n}} for n in numbers]


class Mirror(CommandTest):
    def sql(self, statement):
        with contextlib.closing(sqlite3.connect(self.folder / "copy.db")) as db:
            return db.execute(statement).fetchall()

    def table(self):
        rows = self.sql(f"select {', '.join(COLUMNS)} from events order by position")
        return [[*row[:7], *(text and json.loads(text) for text in row[7:])] for row in rows]

    def printed(self, *filters):
        return [[event[column] for column in COLUMNS] for event in self.read(*filters)]

    def assert_mirrors(self, *filters):
        self.todolog("mirror", "copy.db", *filters)
        self.assertEqual(self.table(), self.printed(*filters))

    def test_the_table_holds_what_read_prints(self):
        self.append([{"type": "a'b", "stream": "007", "id": "1e3", "metadata": {"k": "\0"}, "data": 5}, {"type": "t"}])
        self.todolog("add", "Buy milk")
        self.todolog("list")
        self.assert_mirrors()
        self.assertEqual(self.sql("select data from events where position < 3"), [("5",), (self.raw_data(2),)])
        self.assertEqual(self.answer("mirror", "copy.db"), {"position": len(self.read())})

    def raw_data(self, position):
        return json.dumps(self.read()[position - 1]["data"])

    def test_other_filters_build_it_anew(self):
        self.append(orders(range(30)))
        for filters in (["--where", "data.n>=9"], ["--where", "data.n<9"], ["--stream", "order-1"], ["--after", 7], []):
            self.assert_mirrors(*filters)

    def test_an_erase_can_move_rows_in_and_out_of_a_filter(self):
        for test in ("data.n=1", "data.n!=1"):
            shutil.rmtree(self.store, ignore_errors=True)
            (self.folder / "copy.db").unlink(missing_ok=True)
            self.append(orders([0, 1, 1, 2]))
            self.assert_mirrors("--where", test)
            self.todolog("erase", "--stream", "order-1", "--yes")
            self.assert_mirrors("--where", test)

    def test_the_users_own_indexes_outlast_an_erase_and_a_restore(self):
        self.append(orders(range(5)))
        self.todolog("backup", "backup")
        self.append([{"type": "t", "stream": "gone", "data": "CANARY"}] * 200)
        self.assert_mirrors()
        self.sql("create index mine on events(data)")
        self.todolog("erase", "--stream", "gone", "--yes")
        self.assert_mirrors()
        self.assertEqual(self.sql("select count(*) from events where data is null"), [(200,)])
        self.assertFalse([path for path in self.folder.glob("copy.db*") if b"CANARY" in path.read_bytes()])
        shutil.rmtree(self.store)
        shutil.move(self.folder / "backup", self.store)
        self.assert_mirrors()
        self.assertEqual(self.sql("select name from sqlite_master where name = 'mine'"), [("mine",)])

    def test_pruned_events_stay_and_erases_and_retractions_still_reach_them(self):
        self.append(orders(range(9)), "--batch", 1)
        self.append([{"type": "t", "stream": "s", "tags": ["rare"], "data": "CANARY"}])
        self.append(orders([1]))
        self.assert_mirrors()
        expected = self.table()
        self.todolog("prune", "--through", 10, "--yes")
        self.todolog("mirror", "copy.db")
        self.assertEqual(self.table(), expected)

        self.todolog("erase", "--stream", "order-0", "--yes")
        self.todolog("erase", "--tag", "rare", "--yes")
        self.todolog("retract", "--after", 10, "--through", 11, "--yes")
        self.todolog("mirror", "copy.db")
        expected = [[*row[:9], None if row[1] in ("order-0", "s") else row[9]] for row in expected[:10]]
        self.assertEqual(self.table(), expected)
        self.assertFalse([path for path in self.folder.glob("copy.db*") if b"CANARY" in path.read_bytes()])

        self.assertIn("use a new file", self.complaint("mirror", "copy.db", "--type", "paid"))
        self.assertEqual(self.table(), expected)

    def test_a_restore_of_a_pruned_log_keeps_the_pruned_events_only_if_they_are_its_own(self):
        self.append(orders(range(6)), "--batch", 1)
        self.assert_mirrors()
        pruned = self.table()[:3]
        self.todolog("prune", "--through", 3, "--yes")
        self.todolog("backup", "backup")

        def restore():
            shutil.rmtree(self.store)
            shutil.copytree(self.folder / "backup", self.store)

        self.append(orders(range(10, 15)))
        self.todolog("mirror", "copy.db")
        restore()
        self.append(orders([20]))
        self.todolog("erase", "--stream", "order-0", "--yes")
        self.todolog("mirror", "copy.db")
        pruned[0][9] = None
        expected = pruned + self.printed()
        self.assertEqual(self.table(), expected)

        restore()
        self.append(orders(range(30, 34)), "--batch", 1)
        self.todolog("prune", "--through", 7, "--yes", "--force")
        self.assertIn("new file", self.complaint("mirror", "copy.db"))
        self.assertEqual(self.table(), expected)

    def test_a_removal_that_a_restore_undid_and_a_prune_made_final_is_reported(self):
        self.append(orders(range(4)), "--batch", 1)
        self.todolog("backup", "backup")
        for removal, is_undone in [(None, False), (["retract", "--after", 1, "--through", 2, "--yes"], True)]:
            (self.folder / "copy.db").unlink(missing_ok=True)
            self.append(orders([9]))
            if removal:
                self.todolog(*removal)
            self.todolog("mirror", "copy.db")
            shutil.rmtree(self.store)
            shutil.copytree(self.folder / "backup", self.store)
            self.todolog("prune", "--through", 3, "--yes")
            self.assertEqual("stay out" in self.todolog("mirror", "copy.db").stderr, is_undone)
            self.assertEqual([row[0] for row in self.table()], [1, 3, 4] if is_undone else [1, 2, 3, 4])
            shutil.rmtree(self.store)
            shutil.copytree(self.folder / "backup", self.store)

    def test_a_follower_takes_in_commits_and_erases(self):
        self.append(orders(range(3)))
        self.assert_mirrors()
        follower = self.spawn("mirror", "copy.db", "--follow")
        for change in (lambda: self.append(orders([3])), lambda: self.todolog("erase", "--tag", "a", "--yes")):
            change()
            deadline, expected = time.monotonic() + TIMEOUT_SECONDS, self.printed()
            while self.table() != expected:
                self.assertIsNone(follower.poll())
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.01)

    def test_a_file_that_is_not_its_own_is_refused(self):
        self.append(orders(range(3)))
        self.assert_mirrors()
        self.append(orders([9]), "--store", "other")
        self.assertIn("another log", self.complaint("mirror", "copy.db", "--store", "other"))
        self.assertEqual(self.table(), self.printed())
        self.assertIn("not a database", self.complaint("mirror", self.write("letter.txt", "Dear reader, " * 99)))
        self.assertIn("No such file", self.complaint("mirror", "missing/copy.db"))
        self.assertIn("no store", self.complaint("mirror", "new.db", "--store", "missing"))
        self.assertFalse((self.folder / "new.db").exists())

    def test_it_holds_a_prune_back_until_its_file_has_gone(self):
        self.append(orders(range(3)))
        self.assert_mirrors()
        self.todolog("mirror", "complete.db", "--through", 2)
        self.append(orders(range(3)))
        listed = self.answer("consumers")["consumers"]
        self.assertEqual([(it["kind"], it["position"]) for it in listed if "copy.db" in it["name"]], [("readModel", 3)])
        self.assertEqual(len(self.answer("info")["dependants"]), len(listed))
        refusal = self.complaint("prune", "--through", 5, "--yes", status=3)
        self.assertEqual(("copy.db" in refusal, "complete.db" in refusal), (True, False))
        (self.folder / "copy.db").unlink()
        self.assertEqual(self.answer("prune", "--through", 5, "--yes")["first"], 6)

    def test_one_whose_range_is_complete_misses_no_erase(self):
        self.append(orders(range(6)))
        self.assert_mirrors("--through", 6)
        for _ in range(3):
            self.todolog("prune", "--through", self.append(orders([9]))["position"], "--yes")
        self.todolog("erase", "--stream", "order-1", "--yes")
        self.append(orders([9]))
        self.assertIn("yet to hear of the erase", self.complaint("prune", "--through", 10, "--yes", status=3))
        self.todolog("mirror", "copy.db", "--through", 6)
        self.assertEqual(self.sql("select position from events where data is null"), [(2,), (5,)])

        self.todolog("erase", "--stream", "order-2", "--yes")
        self.append(orders([9]))
        self.todolog("prune", "--through", 11, "--yes", "--force")
        self.assertIn("no longer records", self.complaint("mirror", "copy.db", "--through", 6))

    def test_it_stays_a_dependant_when_it_moves_with_its_store(self):
        self.append(orders(range(3)), "--store", "old/store")
        self.todolog("mirror", "old/copy.db", "--store", "old/store")
        self.append(orders(range(3)), "--store", "old/store")
        (self.folder / "old").rename(self.folder / "new")
        prune = ["prune", "--through", 5, "--yes", "--store", "new/store"]
        self.assertIn("new/copy.db", self.complaint(*prune, status=3))
        self.todolog("mirror", "new/copy.db", "--store", "new/store")
        self.assertEqual(self.answer(*prune)["first"], 6)

    def test_the_users_tables_and_columns_outlast_an_erase_and_a_rebuild(self):
        self.append(orders(range(9)))
        self.assert_mirrors()
        with contextlib.closing(sqlite3.connect(self.folder / "copy.db")) as db:
            db.executescript("""
                alter table events add column seen integer;
                create table notes(event integer references events on delete cascade, text);
                create table flags(event integer references events);
                insert into notes select position, 'note ' || position from events;
                insert into flags select position from events;
                delete from notes where event < 4;
            """)
        own = lambda: (self.sql("select rowid, * from notes"), self.sql("select rowid, * from flags"))  # noqa: E731
        before = own()
        self.todolog("erase", "--stream", "order-1", "--yes")
        self.append(orders([9]))
        for filters in ([], ["--type", "paid"]):
            self.assert_mirrors(*filters)
            self.assertEqual(own(), before)

    def test_a_table_or_a_file_that_was_deleted_comes_back_whole(self):
        self.append(orders(range(5)))
        self.assert_mirrors()
        self.sql("drop table events")
        self.assert_mirrors()
        follower = self.spawn("mirror", "copy.db", "--follow")
        self.append(orders([5]))
        while len(self.table()) < 6:
            self.assertIsNone(follower.poll())
        for path in self.folder.glob("copy.db*"):
            path.unlink()
        self.append(orders([6]))
        self.assertEqual(follower.wait(TIMEOUT_SECONDS), 2)
        self.assertIn(b"copy.db", follower.stderr.read())
        self.assert_mirrors()

    def test_a_relative_time_is_refused_before_any_file_is_made(self):
        self.append(orders([1]))
        self.assertIn("30d", self.complaint("mirror", "copy.db", "--since", "30d"))
        self.assertEqual(list(self.folder.glob("copy.db*")), [])

    def test_an_erase_names_it_until_it_has_heard(self):
        self.append(orders(range(3)))
        self.assert_mirrors()
        copies = self.answer("erase", "--stream", "order-1", "--yes")["copies"]
        self.assertEqual(copies, [str((self.folder / "copy.db").resolve())])

    def test_any_name_is_a_file(self):
        self.append(orders([1]))
        for name in (":memory:", "file:x?mode=memory"):
            self.todolog("mirror", name)
            self.assertGreater((self.folder / name).stat().st_size, 0)


class Consumers(CommandTest):
    def test_they_are_listed_with_their_lag_and_deleted(self):
        self.append(orders(range(3)))
        self.assertEqual(self.answer("consumers"), {"consumers": []})
        self.read("--consumer", "mailer ✉")
        self.read("--consumer", "audit", "--limit", 1)
        self.append(orders(range(4)))
        audit = {"kind": "consumer", "name": "audit", "position": 1, "behind": 6, "parked": 0}
        mailer = {"kind": "consumer", "name": "mailer ✉", "position": 3, "behind": 4, "parked": 0}
        self.assertEqual(self.answer("consumers"), {"consumers": [audit, mailer]})
        self.assertEqual(self.answer("consumers", "--parked", "audit"), {"parked": []})
        self.todolog("consumers", "--delete", "mailer ✉")
        self.assertEqual(self.answer("consumers"), {"consumers": [audit]})
        for option in ("--delete", "--parked"):
            self.assertIn("no consumer", self.complaint("consumers", option, "mailer ✉"))
        self.assertEqual(len(self.read("--consumer", "mailer ✉")), 7)
