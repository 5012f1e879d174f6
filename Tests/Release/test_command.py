"""The release's commands, flags, JSON keys and exit codes still hold. Messages and tables may be worded anew."""

import gzip
import json
import re
import shlex
import subprocess
import unittest

from versions import RELEASE, TODAY, TwinTest, differences, jsonl

EVENTS = [
    {
        "type": ["signup", "cart", "paid"][n % 3],
        "stream": f"user-{n % 4}",
        "id": f"e{n}",
        "time": f"2020-01-{n + 1:02}T10:00:00Z",
        "tags": [f"shop:{n % 2}"],
        "metadata": {"by": "script"},
        "data": {"cents": n * 150, "user": f"u{n % 5}"},
    }
    for n in range(24)
]
TODOS = [{"type": "RequestWriteTodo", "id": name, "data": {"id": name, "title": name}} for name in ("tea", "milk")]

# Each line is an exit status and a command, which runs after those above it. Only output meant for programs is shown.
SCRIPT = """
0 append events.jsonl todos.jsonl --json
0 append events.jsonl --json
0 append --type t --stream s --tag a --tag b --data '{"n":1.50}' --set k=v --metadata '{"m":1}' --id one --json
0 append --type t --stream s --time '2020-03-01 11:00' --tz Europe/Berlin --expect-version 1 --session named -q
0 append orders.csv --input-format csv --map type=kind --map time=day --time-format %d/%m/%Y --id-prefix row --dry-run
0 append orders.csv --type order --batch 100 --quiet
0 append --type t --fail-if '[{"types":["signup"]}]' --after 24 --json
0 append --type other --stream s --id one --skip-conflicts --json
3 append --type other --stream s --id one
3 append --type t --stream s --expect-version 0
3 append --type t --fail-if '[{"types":["signup"]}]'
2 append broken.jsonl
2 append missing.jsonl
0 read
0 read --stream 'user-*' --type cart --type paid --tag shop:1 --after 2 --through 20
0 read --query '[{"types":["cart"],"tags":["shop:0"]}]' --backward --limit 2 --format jsonl
0 read --since 2020-01-05 --until '2020-01-09 12:00' --tz Asia/Tokyo --where 'data.cents>=700' --format csv
0 read --where 'data.user~^u[12]' --where 'type!~^c' --decimal-mark . --format csv --fields position,time,data.cents
0 read --inputs --format cloudevents
0 read --follow -n 2 --consumer reader
0 read -f -n 2 --consumer reader --exit-status
2 read --consumer reader --type cart
1 read --type none --exit-status
2 read --store missing
2 read --no-such-flag
2 no-such-command
0 consumers --json
0 consumers --parked reader --json
0 consumers --delete reader --json
2 consumers --delete reader
0 add Bread --subtitle Rye --priority high --session named --json
0 done tea --json
0 undone tea --json
0 edit tea --title 'Green tea' --subtitle Loose --priority normal --json
0 rm milk --json
0 list --json
0 list --all --json
0 list -a --at 30 --json
0 undelete milk --json
0 history tea --json
0 import-todos todo.txt --json
1 add ' '
1 done nothing
0 sessions --json
0 export --session named --output named.jsonl --json
0 export --after 24 --through 30 -o -
0 replay --json
0 replay named.jsonl --html page.html --json
0 replay todos.jsonl --trace --speed 1000 --to 3 --json
0 replay todos.jsonl --skip 1 --json
1 replay diverging.jsonl --json
1 replay diverging.jsonl --shrink -o small.jsonl --json
2 replay broken.jsonl
0 replay named.jsonl todos.jsonl --invariants --json
0 replay named.jsonl --trace --speed 1000 --max-gap 1ms -o again.jsonl --json
0 replay named.jsonl --redact --keep subtitle -o public.jsonl --json
0 export --session named --redact --replace createdAt -o redacted.jsonl --json
2 export --crash -o crash.jsonl
0 explore named.jsonl --seed 7 --runs 20 --json
0 stats --json
0 stats --through 24 --by type,month --unique data.user --measure data.cents --html page.html --json
0 stats --through 24 --by week --format csv
0 stats funnel signup cart paid --actor data.user --window 30d --through 24 --json
0 stats retention --period week --through 24 --json
0 stats fields --through 24 --json
0 stats --through 24 --by data.user --measure data.cents --percentiles 50,99.9 --top 2 --sort sum --json
0 stats --type order --measure data.total --decimal-mark . --tz Asia/Tokyo --json
0 stats funnel signup 'cart[data.cents>=300]' --by stream --through 24 --json
0 stats retention --period day --actor data.user --by stream --through 24 --json
0 stats visits --gap 5d --actor data.user --alias stream --through 24 --json
0 stats paths --from signup --steps 2 --top 3 --through 24 --json
2 stats --by data.nothing
0 compact --json
0 rebuild --json
0 backup copy --json
2 backup copy
2 erase --stream user-1 --json
0 erase --stream user-1 --yes --json
0 erase --tag shop:0 --yes --json
0 read --through 24
0 backup copy --update --json
0 read --store copy --through 24
0 info --json
0 verify --json
0 repair --json
"""

REMOVING_SCRIPT = """
0 append events.jsonl todos.jsonl --json
0 upgrade --json
0 read --consumer reader --limit 2
2 prune --through 2
3 prune --through 4 --yes
0 prune --through 2 --archive old --yes --json
0 prune --before 2020-01-05 --archive old --force --yes --json
0 prune --keep-bytes 50MB --yes --json
0 read --store old
2 backup old --update
0 read --consumer reader --limit 2
0 consumers --delete reader --json
2 retract --after 10 --through 14
0 retract --after 10 --through 14 --yes --json
2 retract --after 25 --through 26 --yes
0 read
0 stats --by type --json
0 info --json
0 mirror events.db --json
0 mirror paid.db --type paid --where 'data.cents>1000' --through 24 --follow --json
2 mirror events.db --store other
0 prune --through 24 --yes --json
0 list --json
0 verify --json
"""

LOADING_SCRIPT = """
0 append visits.csv --type visit --delimiter ';' --encoding windows-1252 --map stream=user --map stream=device -q
0 append visits.csv --type timed --delimiter ';' --encoding windows-1252 --map time=day+clock --parse-json cart -q
0 append lines.txt --type line --input-format csv --delimiter none --json
0 append page.json --type row --rows result.items --rows-inherit --map id=key --json
0 append events.jsonl.gz --strict --json
0 read
"""


def offered(script, *typed):
    """What bash offers to complete the last of the words."""
    words = shlex.join(["todolog", *typed])
    complete = f"COMP_WORDS=({words}) COMP_CWORD={len(typed)}; _todolog; echo ${{COMPREPLY[*]}}"
    return set(subprocess.check_output(["bash", "-c", script + complete], text=True).split())


class Commands(TwinTest):
    def setUp(self):
        super().setUp()
        self.write("events.jsonl", jsonl(EVENTS))
        self.write("todos.jsonl", jsonl(TODOS))
        self.write("orders.csv", "kind,day,total\norder,31/01/2020,9.90\n")
        self.write("broken.jsonl", '{"type":"t"}\n{"type":\n')
        self.write("todo.txt", "(A) 2020-01-01 Call the bank\nx 2020-01-03 2020-01-02 Post the letter\n")

    def run_script(self, script):
        for line in script.strip().splitlines():
            status, *words = shlex.split(line)
            self.agree("todolog", *words, status=int(status))

    def test_a_script_gets_the_same_answers_and_exit_codes(self):
        header, *events = (RELEASE.source / "Fixtures/moving-house.jsonl").read_text().splitlines()
        events = [json.loads(event) for event in events]
        next(event for event in events if event["type"] == "ResponseTodo")["data"]["title"] = "Another title"
        self.write("diverging.jsonl", f"{header}\n{jsonl(events)}")
        self.run_script(SCRIPT)

    def test_so_does_one_that_prunes_retracts_and_mirrors(self):
        self.agree("todolog", "append", "--type", "t", "--store", "other", "--json")
        self.run_script(REMOVING_SCRIPT)
        columns = "position, stream, version, type, id, time, typeof(recorded), tags, metadata, data"
        for file in ("events.db", "paid.db"):
            self.assertTrue(self.query(file, f"select {columns} from events where position <= 24 order by position"))

    def test_so_does_one_that_loads_other_services_exports(self):
        self.write("lines.txt", "text\na, b\n")
        self.write("page.json", json.dumps({"shop": "north", "result": {"items": [{"key": "a"}, {"key": "b"}]}}))
        visits = "user;device;day;clock;cart\nZoë;d1;2020-01-01;10:00;[1]\n;d2;2020-01-02;11:30;[]\n"
        for folder in (self.control, self.trial):
            (folder / "visits.csv").write_bytes(visits.encode("cp1252"))
            (folder / "events.jsonl.gz").write_bytes(gzip.compress(jsonl(EVENTS).encode()))
        self.run_script(LOADING_SCRIPT)

    def test_damage_is_reported_and_repaired_with_the_same_keys(self):
        for name in ("events.jsonl", "todos.jsonl"):
            self.prepare("todolog", "append", name, "--json")
            self.prepare("todolog", "compact", "--json")
        for folder in (self.control, self.trial):
            min((folder / "store").glob("*.log")).unlink()
        self.agree("todolog", "verify", "--json", status=4)
        self.agree("todolog", "read", status=4)
        self.agree("todolog", "repair", "--json")
        self.agree("todolog", "read")

    def test_each_command_still_offers_its_options_and_their_choices(self):
        released, today = (
            subprocess.check_output([version.todolog, "completions", "bash"], text=True) for version in (RELEASE, TODAY)
        )
        commands = offered(released, "")
        self.assertIn("append", commands)
        self.assertEqual(commands - offered(today, ""), set())
        for command in commands:
            with self.subTest(command):
                options = offered(released, command, "-")
                self.assertEqual(options - offered(today, command, "-"), set())
                usage = subprocess.check_output([RELEASE.todolog, command, "--help"], text=True)
                for option, choices in re.findall(r"^  (--[a-z-]+) ([a-z]+(?:\|[a-z]+)+)", usage, re.MULTILINE):
                    self.assertEqual(set(choices.split("|")) - offered(today, command, option, ""), set(), option)


class TheComparison(unittest.TestCase):
    def test_an_answer_may_gain_keys_and_change_in_no_other_way(self):
        released = {"rows": [{"n": 1}], "bytes": 10}
        self.assertEqual(list(differences(released, {"rows": [{"n": 1, "new": 2}], "bytes": 11})), [])
        for rows in ([{"n": 2}], [{"n": True}], [{"m": 1}], [], [{"n": 1}, {"n": 1}], None):
            self.assertEqual(len(list(differences(released, released | {"rows": rows}))), 1, rows)
        self.assertEqual(len(list(differences(released, released | {"bytes": "10"}))), 1)
