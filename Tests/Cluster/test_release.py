"""Shared logs that a release wrote still open, and so do their caches. The scripts in Fixtures made them."""

import shutil

from postgres import postgres
from servers import Servers
from support import ROOT, CommandTest, parse_jsonl

FIXTURE = ROOT / "Fixtures/shared-log-1"
NAME = "released"


class ReleasedLogTests(CommandTest):
    def setUp(self):
        super().setUp()
        self.messages = [path.read_bytes() for path in sorted(FIXTURE.glob("*.message"))]
        self.events = parse_jsonl((FIXTURE / "events.jsonl").read_text())
        self.servers = self.enterContext(Servers(1))
        self.servers.load(NAME, (FIXTURE / "stream.json").read_text(), self.messages)
        self.env["TODOLOG_CLUSTER"] = self.servers.address(NAME)

    def check_that_it_is_whole_and_goes_on(self):
        self.assertEqual(self.read(), self.events)
        self.assertTrue(self.answer("verify")["ok"])
        self.assertIsNone(self.answer("replay")["diverged"])
        self.assertEqual(self.append(self.events[:1])["duplicates"], 1)
        self.append([{"type": "closed", "stream": "account-1"}], "--expect-version", 2)
        *before, last = self.read("--store", "other")
        self.assertEqual((before, last["type"]), (self.events, "closed"))
        # Machines that still run the release refuse a message with another format version.
        self.assertEqual(self.servers.message(NAME, len(self.messages) + 1)[:32], self.messages[0][:32])

    def test_a_new_cache_fetches_it(self):
        self.check_that_it_is_whole_and_goes_on()

    def test_a_released_cache_catches_up_and_keeps_its_consumer(self):
        shutil.copytree(FIXTURE / "cache", self.store)
        self.assertEqual(self.read("--consumer", "reader"), self.events[2:])
        self.check_that_it_is_whole_and_goes_on()

    def test_a_released_cache_is_repaired_from_it(self):
        shutil.copytree(FIXTURE / "cache", self.store)
        min(self.store.glob("*.log")).write_bytes(b"overwritten")
        self.assertEqual(self.answer("repair")["lost"], [])
        self.check_that_it_is_whole_and_goes_on()


class ReleasedReplicaTests(CommandTest):
    def setUp(self):
        super().setUp()
        fixture = ROOT / "Fixtures/replica-2"
        self.events = parse_jsonl((fixture / "events.jsonl").read_text())
        server = self.enterContext(postgres())
        server.ask((fixture / "server.sql").read_text())
        self.address = server.address(NAME)
        self.new_machine = ("--cluster", self.address, "--store", "new")
        shutil.copytree(fixture / "replica", self.store)

    def test_a_new_machine_gets_what_was_confirmed_with_its_base_states_and_cursor(self):
        confirmed = [event for event in self.events if "pending" not in event]
        self.assertEqual([event["type"] for event in confirmed], ["erased", "kept", "booked", "pushed"])
        self.assertEqual(self.read(*self.new_machine), confirmed)
        self.assertEqual(self.read(*self.new_machine, "--consumer", "reader"), confirmed[1:])
        self.assertIn("Water the plants", self.todolog("list", *self.new_machine).stdout)

    def test_the_replica_keeps_its_outbox_and_syncs(self):
        self.assertEqual(self.read(), self.events)
        self.assertTrue(self.answer("verify")["ok"])
        self.assertEqual([refused["id"] for refused in self.answer("outbox")["refused"]], ["late"])
        self.append([{"type": "first"}], *self.new_machine)
        self.assertEqual(self.answer("sync", self.address), {"pulled": 1, "pushed": 3, "changed": [], "refused": []})
        self.assertEqual(self.read(), self.read(*self.new_machine))
