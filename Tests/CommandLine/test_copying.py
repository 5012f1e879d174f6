"""Copying a bus's cascades with read | append."""

from support import CommandTest, jsonl


class CopyingTests(CommandTest):
    def setUp(self):
        super().setUp()
        self.todo = self.answer("add", "Buy milk")["id"]
        self.copy(self.read())

    def copy(self, events, *words, status=0):
        return self.todolog("append", "--store", "copy", *words, stdin=jsonl(events), status=status).stderr

    def test_a_copy_that_has_no_inputs_of_its_own_can_be_brought_up_to_date(self):
        self.append([{"type": "unrelated"}], "--store", "copy")
        self.todolog("done", self.todo)
        self.copy(self.read(), "--batch", 1)
        end = self.read()[-1]["position"]
        self.todolog("undone", self.todo)
        self.copy(self.read("--after", end))
        self.assertEqual(self.answer("list", "--store", "copy"), self.answer("list"))

    def test_one_that_has_is_refused_however_the_events_come(self):
        end = self.read()[-1]["position"]
        self.todolog("edit", self.todo, "--title", "Buy oat milk")
        self.todolog("done", self.todo, "--store", "copy")
        before = self.read("--store", "copy")
        self.assertIn("sync", self.copy(self.read(), status=3))
        self.assertIn("sync", self.copy(self.read(), "--batch", 1, status=3))
        self.assertIn("sync", self.copy(self.read("--after", end), status=3))
        self.assertEqual(self.read("--store", "copy"), before)
