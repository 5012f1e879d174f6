"""Replicas of a log in PostgreSQL, from the command line."""

import time

from postgres import postgres
from servers import wait_until
from support import CommandTest, jsonl


class SyncTests(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(postgres())

    def setUp(self):
        super().setUp()
        self.url = self.server.address(self.id().rsplit(".", 1)[1])
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "5s"

    def on(self, store):
        self.env["TODOLOG_STORE"] = str(self.folder / store)
        return self

    def confirmed(self):
        return self.read("--cluster", self.url, "--store", "fresh")

    def test_a_changed_outcome_is_listed_and_replays_as_a_divergence(self):
        todo = self.on("desk").answer("add", "Buy milk")["id"]
        for store in ("desk", "laptop"):
            self.on(store).todolog("sync", self.url)
        self.on("desk").todolog("edit", todo, "--title", "Buy oat milk")
        self.todolog("sync")
        self.on("laptop").todolog("done", todo)
        self.assertEqual({event.get("pending") for event in self.read("--order", "time")}, {None, True})
        self.assertIn("(pending)", self.todolog("read", "--format", "table").stdout)
        self.assertFalse(any("pending" in event for event in self.read("--consumer", "mailer")))

        [changed] = self.answer("sync")["changed"]
        self.assertIn(f"Changed {changed}", self.todolog("outbox").stdout)
        self.todolog("outbox", "--export", changed, "-o", "changed.jsonl")
        self.assertIn("oat", self.todolog("replay", "changed.jsonl", "--html", "changed.html", status=1).stdout)
        self.assertIsNone(self.answer("replay")["diverged"])

    def test_a_refused_commit_can_be_shown_stored_after_all_and_discarded(self):
        for store in ("ann", "bob"):
            self.on(store).todolog("sync", self.url)
            self.append([{"type": "booked", "stream": "seat", "id": store}], "--expect-version", 0)
        self.on("ann").todolog("sync")
        self.assertIn('"seat"', self.on("bob").complaint("sync", status=1))
        self.todolog("sync")
        self.todolog("append", stdin=self.todolog("outbox", "--show", "bob").stdout)
        self.assertEqual(self.answer("outbox", "--discard", "bob"), {"pending": 1, "refused": []})
        self.complaint("outbox", "--discard", "nobody", status=1)
        self.todolog("sync")
        self.assertEqual([event["id"] for event in self.confirmed()], ["ann", "bob"])

    def test_questions_follow_a_sync_that_refuses_what_they_have_counted(self):
        self.todolog("sync", self.url)
        self.append(({"type": "t", "data": {"n": 1}} for _ in range(70_000)), "--expect-version", 0)
        question = ("stats", "--measure", "data.n", "--format", "csv")
        self.assertIn("70000", self.todolog(*question).stdout)
        self.append(({"type": "t", "data": {"n": 2}} for _ in range(70_000)), "--cluster", self.url, "--store", "fresh")
        self.todolog("sync", status=1)
        self.assertIn("140000", self.todolog(*question).stdout)

    def test_a_store_that_cannot_join_stays_as_it_is(self):
        self.append([{"type": "t"}])
        self.assertIn("name one", self.complaint("sync"))
        self.todolog("keygen", "key")
        self.todolog("sync", self.url, "--store", "keyed", "--key-file", "key")
        self.assertIn("encrypted", self.complaint("sync", self.url))
        self.assertEqual([event.get("pending") for event in self.read()], [None])

    def test_a_wrong_key_leaves_no_folder(self):
        for key in ("right", "wrong"):
            self.todolog("keygen", key)
        self.todolog("sync", self.url, "--store", "first", "--key-file", "right")
        self.assertIn("wrong key", self.complaint("sync", self.url, "--key-file", "wrong"))
        self.todolog("sync", self.url, "--key-file", "right")

    def test_a_new_store_becomes_a_replica_though_the_server_is_down(self):
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "1s"
        self.server.stop()
        self.complaint("sync", self.url, status=5)
        self.append([{"type": "t", "stream": "s"}])
        self.assertIn("Nothing was removed", self.complaint("erase", "--stream", "s", "--yes", status=5))
        self.server.start()
        self.assertIn("replica of postgres://", self.todolog("info").stdout)
        self.assertEqual(self.answer("sync")["pushed"], 1)

    def test_it_remembers_the_address_but_no_password_and_no_other_log(self):
        self.todolog("sync", self.url.replace("events@", "events:sesame@") + "&password=sesame&sslmode=disable")
        stored = b"".join(path.read_bytes() for path in self.store.rglob("*") if path.is_file())
        self.assertEqual((b"sesame" in stored, b"sslmode=disable" in stored), (False, True))
        self.append([{"type": "t"}])
        self.todolog("sync", self.url + "2", "--store", "other")
        self.assertIn("another shared log", self.complaint("sync", self.url + "2"))
        self.assertEqual(self.answer("sync")["pushed"], 1)

    def test_erase_and_prune_go_through_the_remembered_log(self):
        self.todolog("sync", self.url)
        self.append([{"type": "t", "stream": "a", "data": "GONE-XQZJ"}, {"type": "t", "stream": "b"}])
        self.assertEqual(self.answer("erase", "--stream", "a", "--yes")["erased"], 1)
        self.todolog("prune", "--through", 1, "--yes")
        self.assertEqual([event["stream"] for event in self.confirmed()], ["b"])

    def test_followers_bring_each_other_their_events(self):
        for store in ("desk", "laptop"):
            self.on(store).todolog("sync", self.url)
            self.spawn("sync", "--follow")
        for number in range(20):
            self.on(("desk", "laptop")[number % 2]).todolog("add", f"todo {number}")
        for store in ("desk", "laptop"):
            self.on(store)
            wait_until(lambda: len(self.answer("list")) == 20 and self.answer("outbox")["pending"] == 0, "the todos")
        self.assertEqual(self.on("desk").read(), self.on("laptop").read())
        self.assertIsNone(self.answer("replay")["diverged"])

    def test_a_sync_that_is_killed_loses_and_repeats_nothing(self):
        self.todolog("sync", self.url)
        events = ({"type": "t", "stream": "mine", "data": [n, "x" * 200]} for n in range(20_000))
        self.todolog("append", "--batch", 50, stdin=jsonl(events))
        for pause in range(1, 9):
            self.append([{"type": "other"}], "--cluster", self.url, "--store", "fresh")
            sync = self.spawn("sync")
            time.sleep(pause * 0.04)
            sync.kill()
            sync.wait()
            self.assertEqual(len(self.read("--stream", "mine")), 20_000)
        self.todolog("sync")
        self.assertEqual([event["data"][0] for event in self.confirmed() if event["type"] == "t"], [*range(20_000)])
