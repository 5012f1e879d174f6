"""What survives when nodes die or freeze."""

import json
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from servers import CURRENT, HOST, OLD, Client, Servers, wait_until
from support import BINARY, CommandTest, jsonl

NAME = "shaken"
MACHINES = ("a", "b", "c")


class ClusterTest(CommandTest):
    program = CURRENT

    def setUp(self):
        super().setUp()
        self.servers = self.enterContext(Servers(3, program=self.program))
        self.env["TODOLOG_CLUSTER"] = self.servers.address(NAME)
        self.append([{"type": "start"}])


class FailoverTests(ClusterTest):
    harms = (("kill", "restart"), ("pause", "resume"), ("lose_disk", "restart"), ("kill", "restart"))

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

    def test_harm_to_one_leader_after_another_loses_and_repeats_nothing(self):
        self.env |= {"TODOLOG_CLUSTER_TIMEOUT": "100s", "TODOLOG_SEGMENT_BYTES": "50000"}
        with ThreadPoolExecutor(2 * len(MACHINES)) as pool:
            writers = [pool.submit(job, name) for name in MACHINES for job in (self.claim_versions, self.stream_ticks)]
            try:
                for harm, heal in self.harms:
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


class OldServerFailoverTests(FailoverTests):
    """This version is not safe with a lost disk. See docs/jetstream.md."""

    program = OLD
    harms = (("kill", "restart"), ("pause", "resume"))


class LostDiskTests(ClusterTest):
    def test_nodes_that_lack_a_commit_do_not_outvote_the_one_that_has_it(self):
        leader = self.servers.settled_leader(NAME)
        absent, forgetful = (node for node in self.servers.nodes if node is not leader)
        absent.kill()
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "100s"
        self.append([{"type": "precious"}])
        forgetful.lose_disk()
        leader.pause()
        absent.restart()
        forgetful.restart()

        # This outlasts an election, which the two must not win.
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "15s"
        address = f"nats://{HOST}:{absent.port},{HOST}:{forgetful.port}/{NAME}"
        self.complaint("append", "--type", "usurper", "--store", "other", "--cluster", address, status=5)

        # The order that docs/jetstream.md gives. If the empty node runs, it may vote for the one that lacks the commit.
        forgetful.kill()
        leader.resume()
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "100s"
        self.append([{"type": "later"}])
        forgetful.restart()
        self.servers.settled_leader(NAME)
        self.assertEqual([event["type"] for event in self.read("--store", "newcomer")], ["start", "precious", "later"])


class RaceTests(ClusterTest):
    def test_a_writer_that_loses_to_a_commit_that_never_happens_tries_again(self):
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "100s"
        leader = self.servers.settled_leader(NAME)
        followers = [node for node in self.servers.nodes if node is not leader]
        loser = self.spawn("append", "--json", "--batch", 1, "--cluster", leader.address(NAME))
        loser.stdin.write(b'{"type":"first"}\n')
        self.assertTrue(loser.stdout.readline())

        with closing(Client(leader.port, seconds=10)) as winner:
            winner.subscribe(f"todolog.{NAME}.notices")
            for node in followers:
                node.pause()
            winner.publish(f"todolog.{NAME}.commits", b"doomed", reply_to="nobody")
            winner.wait_for_server()
            loser.stdin.write(b'{"type":"second"}\n')
            try:
                # Only a writer that has lost asks the others for time.
                wait_until(lambda: not winner.receive().endswith(b" 0"), "the loser's notice")
            except TimeoutError:
                self.skipTest("the machine is so busy that the leader missed its followers before the loser tried")

        for node in (leader, *followers):
            node.kill()
        for node in followers:
            node.restart()
        wait_until(lambda: self.servers.info(NAME).get("cluster", {}).get("leader"), "the followers' election")
        leader.restart()
        _, complaint = loser.communicate()
        self.assertEqual(loser.returncode, 0, complaint)
        self.assertEqual([event["type"] for event in self.read("--store", "other")], ["start", "first", "second"])


class DamageTests(ClusterTest):
    def test_a_message_that_the_leader_has_lost_is_an_error_whose_advice_brings_it_back(self):
        self.append(({"type": "t", "data": n} for n in range(100)), "--batch", 1)
        events, message = self.read(), self.servers.message(NAME, 34)
        leader = self.servers.settled_leader(NAME)
        damaged = next(node for node in self.servers.nodes if node is not leader)
        # A running server would answer from its memory.
        damaged.shut_down()
        damaged.flip_bit(NAME, message)
        damaged.restart()
        self.servers.make_leader(NAME, damaged)
        complaint = self.complaint("read", "--store", "newcomer", status=4)
        self.assertRegex(complaint, f"Message .* is missing.*Stop the node {damaged.name}")

        damaged.shut_down()
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "100s"
        self.assertEqual(self.read("--store", "second"), events)
        damaged.lose_disk()
        damaged.restart()
        self.servers.make_leader(NAME, damaged)
        self.assertEqual(self.read("--store", "third"), events)


class OldServerDamageTests(DamageTests):
    program = OLD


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
        writer = self.spawn("append", "--json", "--batch", 1, "--cluster", leader.address(NAME))
        writer.stdin.write(b'{"type":"first"}\n')
        self.assertTrue(writer.stdout.readline())
        for node in self.servers.nodes:
            if node is not leader:
                node.pause()
        _, complaint = writer.communicate(b'{"type":"second"}\n')
        self.assertEqual(writer.returncode, 5)
        self.assertIn(b"outcome is unknown", complaint)
