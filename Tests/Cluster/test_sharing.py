"""What machines see of one another on a healthy cluster."""

import json
import os

from library import check_library, check_moving_in
from servers import Servers, wait_until
from support import CommandTest, jsonl


class SharingTests(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.servers = cls.enterClassContext(Servers(3))

    def setUp(self):
        super().setUp()
        self.name = self.id().rsplit(".", 1)[1]
        self.env["TODOLOG_CLUSTER"] = self.servers.address(self.name)

    def create_stream(self, **changes):
        config = {"name": self.name, "subjects": [f"todolog.{self.name}.commits"], "num_replicas": 3, **changes}
        self.servers.load(self.name, json.dumps(config), messages=[])

    def test_the_library_behaves_as_on_one_machine(self):
        suites = check_library(f"nats://{self.servers.hosts}")
        streams = self.servers.nodes[0].request("$JS.API.STREAM.NAMES")["streams"]
        self.assertGreater(sum(name.startswith("test-") for name in streams), suites)

    def test_the_first_use_makes_a_stream_that_drops_nothing(self):
        self.assertEqual(self.read(), [])
        config = self.servers.info(self.name)["config"]
        expected = {"storage": "file", "num_replicas": 3, "max_msgs": -1, "max_bytes": -1, "max_age": 0}
        self.assertEqual({key: config[key] for key in expected}, expected)

    def test_replicas_sync_through_it(self):
        address = self.env.pop("TODOLOG_CLUSTER")
        for store in ("desk", "laptop"):
            self.todolog("add", store, "--store", store)
            self.append(
                ({"type": "t", "data": os.urandom(500).hex()} for _ in range(3000)), "--store", store, "--batch", 10
            )
            self.todolog("sync", address, "--store", store)
        self.todolog("sync", "--store", "desk")
        self.assertEqual(self.read("--store", "desk"), self.read("--store", "laptop"))
        self.append([{"type": "huge", "id": "huge", "data": os.urandom(2 << 20).hex()}], "--store", "desk")
        self.append([{"type": "small"}], "--store", "desk")
        self.assertEqual(
            self.answer("sync", "--store", "desk", status=1),
            {"pulled": 0, "pushed": 1, "changed": [], "refused": ["huge"]},
        )

    def test_a_stream_that_could_lose_events_is_refused(self):
        self.create_stream(max_age=10**12, storage="memory")
        self.assertRegex(self.complaint("append", stdin='{"type":"t"}'), "file storage.*max_age")
        self.assertEqual(self.servers.info(self.name)["state"]["messages"], 0)

    def test_one_replica_in_a_cluster_is_refused(self):
        self.create_stream(num_replicas=1)
        self.assertIn("one replica", self.complaint("append", stdin='{"type":"t"}'))
        self.assertEqual(self.servers.info(self.name)["config"]["num_replicas"], 1)

    def test_a_stream_with_a_message_removed_is_refused(self):
        self.create_stream()
        self.append([{"type": "t"}] * 3, "--batch", 1)
        self.servers.nodes[0].request(f"$JS.API.STREAM.MSG.DELETE.{self.name}", '{"seq":3}')
        wait_until(lambda: self.servers.info(self.name).get("state", {}).get("num_deleted"), "the message to go")
        self.assertRegex(self.complaint("read", "--store", "other"), "removed.*fullest cache")

    def test_a_full_stream_refuses_commits_and_keeps_what_it_has(self):
        self.create_stream(max_msgs=2, discard="new")
        self.append([{"type": "t"}])
        self.assertIn("Nothing was written", self.complaint("append", stdin='{"type":"t"}', status=5))
        self.assertEqual(len(self.read("--store", "other")), 1)

    def test_conditions_and_duplicates_span_machines(self):
        event = {"type": "paid", "stream": "order", "id": "p1"}
        self.append([event], "--expect-version", 0)
        self.assertEqual(self.append([event], "--store", "other")["duplicates"], 1)
        self.complaint(
            "append", "--store", "third", "--expect-version", 0, stdin=jsonl([event | {"id": "2"}]), status=3
        )

    def test_todos_replay_and_stats_span_machines(self):
        todo = self.answer("add", "Buy milk")
        self.todolog("done", todo["id"], "--store", "other")
        self.assertIsNotNone(self.answer("list")[0]["completedAt"])
        self.assertIsNone(self.answer("replay", "--store", "third")["diverged"])
        self.assertEqual(self.answer("stats", "--store", "other"), self.answer("stats"))

    def test_a_follower_hears_another_machine(self):
        follower = self.spawn("read", "--follow", "--store", "other")
        for position in (1, 2, 3):
            self.append([{"type": "t"}])
            self.assertEqual(json.loads(follower.stdout.readline())["position"], position)

    def test_a_local_store_moves_in(self):
        check_moving_in(self)

    def test_a_cache_refuses_local_writes_and_erasing(self):
        self.append([{"type": "t"}])
        self.assertIn("PostgreSQL", self.complaint("erase", "--stream", "default", "--yes"))
        del self.env["TODOLOG_CLUSTER"]
        self.assertIn("cache", self.complaint("append", stdin='{"type":"t"}'))
        self.assertEqual(len(self.read()), 1)

    def test_a_backup_of_a_cache_starts_another_machine(self):
        self.append([{"type": "t"}])
        self.todolog("backup", "other")
        self.assertEqual(self.append([{"type": "t"}], "--store", "other")["position"], 2)
        self.assertEqual(self.read(), self.read("--store", "other"))

    def test_a_stream_that_was_made_anew_is_not_taken_for_the_old_one(self):
        self.append([{"type": "t"}])
        self.servers.nodes[0].request(f"$JS.API.STREAM.DELETE.{self.name}")
        wait_until(lambda: not self.servers.info(self.name), "the stream to go")
        self.assertIn("no stream named", self.todolog("read").stderr)
        self.append([{"type": "t"}], "--store", "other")
        self.assertIn("another shared log", self.complaint("append", stdin='{"type":"t"}'))

    def test_repair_fetches_again(self):
        self.env["TODOLOG_SEGMENT_BYTES"] = "2000"
        self.append(({"type": "t", "data": n} for n in range(60)), "--batch", 1)
        before = self.read()
        sorted(self.store.glob("*.log"))[1].write_bytes(b"overwritten")
        self.complaint("verify", status=4)
        self.assertEqual(self.answer("repair")["lost"], [])
        self.assertEqual(self.read(), before)

    def test_another_programs_message_stops_readers_and_is_named(self):
        self.append([{"type": "t"}])
        self.servers.nodes[0].request(f"todolog.{self.name}.commits", "hello")
        self.assertIn("Message 3", self.complaint("read", status=4))
