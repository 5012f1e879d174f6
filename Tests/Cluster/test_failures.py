"""What survives when nodes die or freeze."""

import json
import os
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from servers import Servers, wait_until
from support import BINARY, CommandTest, jsonl

NAME = "shaken"
MACHINES = ("a", "b", "c")


class ClusterTest(CommandTest):
    program = "nats-server"

    def setUp(self):
        super().setUp()
        self.servers = self.enterContext(Servers(3, program=self.program))
        self.env["TODOLOG_CLUSTER"] = self.servers.address(NAME)
        self.append([{"type": "start"}])


class FailoverTests(ClusterTest):
    # With nats-server 2.9.10, the replicas themselves can come to differ in this test. See docs/cluster.md.
    program = os.environ.get("FAILOVER_NATS_SERVER", "nats-server")

    def setUp(self):
        super().setUp()
        self.stop = threading.Event()
        self.acknowledged = {f"{machine}-{kind}": [] for machine in MACHINES for kind in ("claim", "tick")}

    def claim_versions(self, machine):
        """Races the other machines for each version of one stream, and adds a todo for each that it wins."""
        while not self.stop.is_set():
            last = self.read("--store", machine, "--stream", "claims", "--backward", "--limit", 1)
            version = last[0]["version"] if last else 0
            event = {"type": "claimed", "stream": "claims", "data": {"by": machine, "after": version}}
            command = [BINARY, "append", "--store", self.folder / machine, "--expect-version", str(version)]
            done = subprocess.run(command, input=jsonl([event]), env=self.env, text=True, capture_output=True)
            self.assertIn(done.returncode, (0, 3), done.stderr)
            if done.returncode == 0:
                self.todolog("add", f"{machine} {version}", "--store", machine)
                self.acknowledged[f"{machine}-claim"].append(version)

    def stream_ticks(self, machine):
        """Keeps a commit in flight, so that failures cost answers. With no ids, a blind resend would show."""
        writer, ticks = self.spawn("append", "--json", "--batch", 1, "--store", machine), []
        self.acknowledged[f"{machine}-tick"] = ticks
        while not self.stop.is_set():
            writer.stdin.write(jsonl([{"type": "tick", "stream": machine, "data": len(ticks)}]).encode())
            receipt = writer.stdout.readline()
            self.assertTrue(receipt, receipt or writer.stderr.read())
            ticks.append(json.loads(receipt)["position"])

    def wait_for_every_writer(self, writers):
        before = {name: len(done) for name, done in self.acknowledged.items()}

        def all_advanced():
            for writer in writers:
                if writer.done():
                    writer.result()
            return all(len(self.acknowledged[name]) > count + 1 for name, count in before.items())

        wait_until(all_advanced, "every writer to commit")

    def test_killing_and_pausing_the_leader_loses_and_repeats_nothing(self):
        self.env |= {"TODOLOG_CLUSTER_TIMEOUT": "100s", "TODOLOG_SEGMENT_BYTES": "50000"}
        with ThreadPoolExecutor(2 * len(MACHINES)) as pool:
            writers = [pool.submit(job, name) for name in MACHINES for job in (self.claim_versions, self.stream_ticks)]
            try:
                for harm, heal in [("kill", "restart"), ("pause", "resume")] * 2:
                    self.wait_for_every_writer(writers)
                    leader = self.servers.settled_leader(NAME)
                    getattr(leader, harm)()
                    self.wait_for_every_writer(writers)
                    getattr(leader, heal)()
                self.wait_for_every_writer(writers)
            finally:
                self.stop.set()
        for writer in writers:
            writer.result()
        self.servers.settled_leader(NAME)
        self.check_history()

    def check_history(self):
        events = self.read("--store", "newcomer")
        self.assertEqual([event["position"] for event in events], list(range(1, len(events) + 1)))
        won = sorted((version, name) for name in MACHINES for version in self.acknowledged[f"{name}-claim"])
        claims = [event for event in events if event["stream"] == "claims"]
        self.assertEqual([(event["version"] - 1, event["data"]["by"]) for event in claims], won)
        for machine in MACHINES:
            ticks = [(event["data"], event["position"]) for event in events if event["stream"] == machine]
            self.assertEqual(ticks, list(enumerate(self.acknowledged[f"{machine}-tick"])))
            self.assertTrue(self.read("--store", machine) == events, f"cache {machine} differs")
            self.assertTrue(self.answer("verify", "--store", machine)["ok"])
        replay = self.answer("replay", "--store", "newcomer")
        self.assertIsNone(replay["diverged"])
        self.assertEqual(Counter(t["title"] for t in replay["todos"]), Counter(f"{name} {v}" for v, name in won))


class MajorityTests(ClusterTest):
    def test_without_a_majority_appends_fail_and_reads_warn(self):
        leader = self.servers.settled_leader(NAME)
        followers = [node for node in self.servers.nodes if node is not leader]
        for node in followers:
            node.kill()
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "2s"
        retried = jsonl([{"type": "t", "id": "once"}])
        self.assertRegex(self.complaint("append", stdin=retried, status=5), "Nothing was written|outcome is unknown")
        wait_until(lambda: "may be behind" in self.todolog("read").stderr, "a read to warn")
        self.assertEqual([event["type"] for event in self.read()], ["start"])
        leader.kill()
        self.assertIn("may be behind", self.todolog("stats").stderr)

        for node in self.servers.nodes:
            node.restart()
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "100s"
        self.todolog("append", stdin=retried)
        self.assertEqual([event["type"] for event in self.read("--store", "other")], ["start", "t"])

    def test_a_commit_in_flight_when_the_majority_goes_has_an_unknown_outcome(self):
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "2s"
        leader = self.servers.settled_leader(NAME)
        writer = self.spawn("append", "--json", "--batch", 1, "--cluster", f"nats://127.0.0.1:{leader.port}/{NAME}")
        writer.stdin.write(b'{"type":"first"}\n')
        self.assertTrue(writer.stdout.readline())
        for node in self.servers.nodes:
            if node is not leader:
                node.pause()
        _, complaint = writer.communicate(b'{"type":"second"}\n')
        self.assertEqual(writer.returncode, 5)
        self.assertIn(b"outcome is unknown", complaint)
