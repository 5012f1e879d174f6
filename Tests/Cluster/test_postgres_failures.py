"""What survives when PostgreSQL dies, freezes or fails over."""

import json
import time

from library import start_swift_tests
from postgres import USER, postgres
from servers import HOST, wait_until
from support import CommandTest

WAITING = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"


class ReplicatedTest(CommandTest):
    def setUp(self):
        super().setUp()
        settings = {"synchronous_standby_names": "*", "synchronous_commit": "off", "wal_keep_size": "256MB"}
        self.primary = self.enterContext(postgres(**settings))
        self.standby = self.enterContext(postgres(following=self.primary, **settings))
        self.primary.wait_for_synchronous_standby()
        self.database = f"postgres://{USER}@{HOST}:{self.primary.port},{HOST}:{self.standby.port}/postgres"
        self.env["TODOLOG_CLUSTER"] = f"{self.database}?log=x"

    def fail_over(self):
        self.primary.kill()
        self.primary, self.standby = self.standby, self.primary
        self.primary.promote()
        self.standby.follow(self.primary)


class PostgresFailoverTests(ReplicatedTest):
    def crash(self):
        self.primary.kill()
        self.primary.start()

    def freeze(self):
        self.primary.pause()
        time.sleep(3)
        self.primary.resume()

    def freeze_standby_and_cancel_the_wait(self):
        self.standby.pause()
        wait_until(lambda: self.primary.ask(f"SELECT pg_cancel_backend(pid) {WAITING}"), "a commit to wait")
        time.sleep(0.5)
        self.standby.resume()

    def test_three_machines_lose_and_repeat_nothing_through_a_failover(self):
        """The machines, and all checks, are in FleetTests.swift. They work for as long as that file is there."""
        rounds = self.write("rounds", "")
        fleet = self.enterContext(start_swift_tests("FleetTests", self.database, TODOLOG_TEST_ROUNDS=str(rounds)))
        self.addCleanup(fleet.kill)

        def wait_for_every_machine():
            before = len(rounds.read_text())
            done = "every machine to do two more rounds"
            wait_until(lambda: fleet.poll() or all(rounds.read_text()[before:].count(n) >= 2 for n in "012"), done)
            self.assertIsNone(fleet.poll(), fleet.poll() and fleet.stdout.read())

        for harm in (self.crash, self.fail_over, self.freeze, self.freeze_standby_and_cancel_the_wait, self.fail_over):
            wait_for_every_machine()
            self.primary.wait_for_synchronous_standby()
            harm()
        wait_for_every_machine()
        rounds.unlink()
        said = fleet.communicate()[0]
        self.assertEqual(fleet.returncode, 0, said)


class PostgresDoubtTests(ReplicatedTest):
    def start_unreplicated_commit(self):
        """Its row is visible, and only the primary has it."""
        self.append([{"type": "safe"}])
        self.standby.kill()
        writer = self.spawn("append", "--json", "--batch", 1)
        writer.stdin.write(b'{"type":"doubtful","id":"d"}\n')
        wait_until(lambda: self.primary.ask(f"SELECT pg_cancel_backend(pid) {WAITING}"), "the commit to wait")
        wait_until(lambda: self.primary.ask("SELECT count(*) FROM todolog_messages") == "3", "the row to show")
        return writer

    def test_a_row_that_the_standby_lacks_is_acknowledged_neither_at_first_nor_as_a_duplicate(self):
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "4s"
        writer = self.start_unreplicated_commit()
        self.assertIn(b"outcome is unknown", writer.communicate()[1])
        self.assertEqual(writer.returncode, 5)
        again = [{"type": "doubtful", "id": "d"}]
        self.complaint("append", "--store", "other", stdin=json.dumps(again[0]), status=5)
        self.standby.start()
        self.primary.wait_for_synchronous_standby()
        self.assertEqual(self.append(again)["duplicates"], 1)

    def test_a_writer_that_outlasts_the_loss_of_such_a_row_stores_it_once(self):
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "100s"
        writer = self.start_unreplicated_commit()
        self.primary.kill()
        self.standby.start()
        self.fail_over()
        self.assertEqual(json.loads(writer.stdout.readline())["appended"], 1)
        self.assertEqual([event["type"] for event in self.read("--store", "new")], ["safe", "doubtful"])
