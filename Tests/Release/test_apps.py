"""A Swift program goes on, once it is built on today's library, with whatever its build on the release stored."""

import platform
import signal

from versions import FIRST, RELEASE, TwinTest


class Clerk(TwinTest):
    """The release's clerk has used a new store. The classes below give the store other pasts."""

    def setUp(self):
        super().setUp()
        self.round = 1
        self.make_past()
        self.round += 1
        self.then("open", "trade", "import", "report", "consume", "draft", "table", "feed")

    def make_past(self):
        self.then("open", "trade", "draft")
        self.round += 1
        self.then("work open", "table", "feed")

    def then(self, *commands):
        """Runs commands by the clerk that is built on the release."""
        return [self.prepare("clerk", self.round, *command.split()) for command in commands][-1]

    def now(self, *commands):
        """Runs commands by the clerk that is built on today's library."""
        return [self.agree("clerk", self.round, *command.split()) for command in commands][-1]

    def test_its_states_ids_and_cursors_serve(self):
        self.assertTrue(list((self.trial / "store/snapshots").iterdir()))
        # In the same round, it must find every id taken.
        self.now("report", "consume", "open", "trade", "import", "report")
        self.round += 1
        self.now("open", "trade", "import", "consume", "report")
        self.assertEqual(self.now(f"erase import:{self.round - 1}"), [1500])
        self.now("report", "consume-all")

    def test_it_shares_cursors_with_the_command(self):
        command = ["todolog", "read", "--consumer", "stream", "--stream", "money", "--limit", 1]
        self.assertEqual(len(self.prepare(*command)), 1)
        self.now("consume")
        self.assertEqual(len(self.agree(*command)), 1)
        self.now("consume")

    def test_its_timers_fire_and_its_effects_run(self):
        self.then("work closed")
        self.assertEqual(len(self.now("pending")), 2)
        self.round += 1
        self.now("draft")
        # The first payment has failed once already, so this failure is its last.
        self.now("work closed")
        self.assertIn(f"paid-{self.round - 1} Bo returned", self.now("table"))
        self.round += 1
        self.assertIn(f"paid-{self.round - 1} Bo cleared", self.now("work open", "table"))
        self.assertEqual(self.now("pending"), [])

    def test_its_parked_events_are_tried_again(self):
        self.round += 1
        self.then("work open", "park")
        listed, *sent, left = self.now("unpark")
        self.assertEqual((len(sent), left), (len(listed), 0))
        self.assertIn(f"waiting-{self.round - 1} was not confirmed in time.", sent)
        self.assertEqual(self.now("park", "unpark"), [[], 0])

    def test_its_read_model_and_its_checkpoint_go_on_without_starting_over(self):
        # A rebuild would undo this. A new build's check of the rows does not see it.
        marked = "select rowid from transfers where id = 'paid-1'"
        self.query("transfers.db", "update transfers set rowid = 777 where id = 'paid-1'")
        self.then(f"erase import:{self.round}")
        self.round += 1
        self.then("draft")
        self.assertIn("paid-1 Bo cleared", self.now("table"))
        self.assertEqual(self.query("transfers.db", marked), [(777,)])
        starts_over, _, drafts = self.now("feed")
        self.assertIs(starts_over, False)
        self.assertEqual(drafts, [f"transfer-waiting-{self.round}", f"transfer-paid-{self.round}"])
        self.round += 1
        self.now("draft", "feed", "table")
        self.assertEqual(self.query("transfers.db", marked), [(777,)])

    def test_its_sessions_replay_and_its_crash_is_reported(self):
        for record, replay in (("export", "replay"), ("record-loop", "replay-loop")):
            self.then(f"{record} {record}.jsonl.lz4")
            self.assertRegex(self.now(f"{replay} {record}.jsonl.lz4")[0], "^true ")
        trap = signal.SIGILL if platform.machine() == "x86_64" else signal.SIGTRAP
        self.prepare("clerk", self.round, "crash", status=-trap)
        self.assertEqual(self.now("report-crashes"), ['fuse [{"amperes":5}, {"amperes":30}]'])
        self.assertEqual(self.now("report-crashes"), [])


class ClerkOnFormat1(Clerk):
    def make_past(self):
        self.release = FIRST
        self.prepare("todolog", "append", "--type", "founded", "--json")
        self.release = RELEASE
        super().make_past()


class ClerkOnAPrunedLog(Clerk):
    def make_past(self):
        super().make_past()
        pruned, first = self.then("prune")
        self.assertEqual((pruned > 0, first), (True, pruned + 1))

    def test_today_prunes_on_from_its_base_states(self):
        self.round += 1
        self.now("work open", "trade", "table", "feed", "consume-all")
        self.assertGreater(self.now("prune")[0], 0)
        self.round += 1
        self.now("trade", "report", "draft", "table", "feed")
