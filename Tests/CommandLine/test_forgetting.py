"""`forget`, and erases of one position, of fields and of a part of a cascade."""

import sqlite3
import subprocess
import sys
from contextlib import closing

from support import ROOT, CommandTest

ANN, BOB = "QXZJWVKPBYGFHMDU", "ZKQVXJWYFPBGUHDM"


def joined(subject, name):
    return {"type": "joined", "stream": "club", "data": {"name": {"$personal": subject, "value": name}, "fee": 5}}


class Forgetting(CommandTest):
    def setUp(self):
        super().setUp()
        self.append([joined("ann", ANN), joined("bob", BOB), joined("ann", ANN)])

    def files_with(self, text):
        return [path.name for path in self.folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]

    def mirrored(self, field):
        self.todolog("mirror", "copy.db")
        with closing(sqlite3.connect(self.folder / "copy.db")) as database:
            return [row[0] for row in database.execute("select json_extract(data, ?) from events", [field])]

    def test_a_value_leaves_the_log_its_columns_and_a_mirror_of_pruned_events(self):
        self.assertEqual(self.mirrored("$.name.value"), [ANN, BOB, ANN])
        self.todolog("stats", "--by", "data.name.value")
        self.todolog("prune", "--through", 1, "--yes")
        self.assertIn("1 event", self.complaint("forget", "ann"))
        self.assertTrue(self.files_with(ANN))

        done = self.answer("forget", "ann", "--yes")
        self.assertEqual((done["erased"], len(done["copies"])), (1, 1))
        self.assertEqual(self.mirrored("$.name.value"), [None, BOB, None])
        self.assertEqual(self.files_with(ANN), [])
        self.assertEqual(self.read()[-1]["data"], {"name": {"$personal": "ann"}, "fee": 5})
        self.assertEqual([removal["kind"] for removal in self.answer("info")["removals"]], ["forget"])
        second_reader = subprocess.check_output([sys.executable, ROOT / "tools/read_store.py", self.store], text=True)
        self.assertEqual(second_reader, self.todolog("read").stdout)

    def test_a_later_value_is_left_out_aloud_until_the_subject_is_readmitted(self):
        self.todolog("forget", "ann", "--yes")
        late = self.todolog("append", "--type", "t", "--data", f'{{"$personal":"ann","value":"{ANN}"}}')
        self.assertIn("readmit", late.stderr)
        self.assertEqual(self.files_with(ANN), [])
        self.assertEqual([self.answer("readmit", name)["readmitted"] for name in ("ann", "bob")], [True, False])
        self.append([joined("ann", "Ann again")])
        self.assertEqual(self.read()[-1]["data"]["name"]["value"], "Ann again")

    def test_an_unknown_subject_gets_a_warning(self):
        self.assertIn("no value about 'Ann'", self.todolog("forget", "Ann", "--yes").stderr)

    def test_a_field_leaves_pruned_rows_of_a_mirror_too(self):
        self.todolog("mirror", "copy.db")
        self.todolog("prune", "--through", 1, "--yes")
        self.assertEqual(self.answer("erase", "--stream", "club", "--field", "data.name", "--yes")["erased"], 2)
        self.assertEqual((self.mirrored("$.name"), self.mirrored("$.fee")), ([None] * 3, [5] * 3))
        self.assertEqual(self.files_with(BOB), [])

    def test_bad_targets_are_named(self):
        self.assertIn("positions 1 to 3", self.complaint("erase", "--position", 4, "--yes"))
        self.assertIn("data.", self.complaint("erase", "--position", 1, "--field", "name", "--yes"))
        self.assertIn("--position", self.complaint("erase", "--field", "data.name", "--yes"))
        self.assertFalse(any(event.get("erased") for event in self.read()))

    def test_a_field_that_the_todos_need_is_refused(self):
        self.todolog("add", "Water the plants")
        refusal = self.complaint("erase", "--stream", "todos", "--field", "data.title", "--yes")
        self.assertIn("would no longer decode", refusal)
        self.assertIn("Water the plants", self.todolog("list").stdout)
