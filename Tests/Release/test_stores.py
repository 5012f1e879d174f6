"""Today's command goes on with whatever a release's command stored, and gives the answers that the release would."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from versions import FIRST, RELEASE, TODAY, TwinTest, differences, jsonl

# A cursor remembers its filters, so there is a consumer for each way to give them.
CONSUMERS = {
    "all": [],
    "stream": ["--stream", "shared"],
    "indexed": ["--stream", "s-*", "--type", "t2", "--type", "t1", "--tag", "é"],
    "query": ["--query", '[{"types":["t0"]},{"tags":["é"]}]', "--inputs"],
    "tested": ["--where", "data.n>3", "--where", "data.text!=nothing"],
    "relative": ["--since", "36500d"],
    "bounded": ["--since", "2020-01-01T00:02:00Z", "--until", "2021-01-01", "--through", 100_000],
    "others / é": ["--since", "2020-01-01 01:05", "--tz", "+01", "--until", "1h", "--where", "data.n>3"],
}
MIRRORS = {"all.db": [], "some.db": ["--type", "t1", "--where", "data.n>3", "--since", "2020-01-01"]}


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def files_with(text, folder):
    return [str(path) for path, held in files_in(folder).items() if text.encode() in held]


class Fixtures(TwinTest):
    def test_the_released_fixtures_are_unchanged(self):
        today = files_in(TODAY.source / "Fixtures")
        for version in (FIRST, RELEASE):
            released = files_in(version.source / "Fixtures")
            fixtures = {path.parts[0] for path in released if not path.parts[0].startswith("make-")}
            self.assertIn("format-1.store", fixtures)
            data = [path for path in released | today if path.parts[0] in fixtures]
            self.assertEqual([str(path) for path in data if released.get(path) != today.get(path)], [])

    def test_they_give_the_same_answers(self):
        for name in ("format-1.store", "format-2.store"):
            for folder in (self.control, self.trial):
                shutil.copytree(RELEASE.source / "Fixtures" / name, folder / name)
            for command in (["read"], ["read", "--consumer", "reader"], ["list"], ["replay"], ["verify"]):
                self.agree("todolog", *command, "--store", name, "--json")
        self.agree("todolog", "replay", RELEASE.source / "Fixtures/moving-house.jsonl", "--trace", "--json")


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.batches.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(503 if self.path == "/down" else 204)
        self.end_headers()

    def log_message(self, *_):
        pass


class StoreTest(TwinTest):
    """Steps that use a store. Each takes `self.prepare` to be the release's work, or `self.agree` to be today's."""

    def setUp(self):
        super().setUp()
        self.env["TODOLOG_SEGMENT_BYTES"] = "16384"
        self.rounds = 0

    def events(self):
        return jsonl(
            {
                "type": f"t{n % 3}",
                "stream": f"s-{self.rounds}" if n % 2 else "shared",
                "id": f"{self.rounds}.{n}",
                "time": f"2020-01-01T00:{n % 60:02}:00Z",
                "tags": [f"round:{self.rounds}", "é"][: n % 3],
                "data": {"n": n, "text": f"private to {self.rounds}" if n % 2 else "public"},
            }
            for n in range(60)
        )

    def position(self):
        return int(self.run_in(self.control, self.release, ["todolog", "info", "--json"])[0]["position"])

    def load(self, run):
        self.rounds += 1
        run("todolog", "append", "--json", stdin=self.events())

    def retry(self, run):
        self.assertEqual(run("todolog", "append", "--json", stdin=self.events())[0]["appended"], 0)
        run("todolog", "append", "--type", "t", "--stream", "shared", "--expect-version", 1, status=3)

    def add_todos(self, run):
        """Adds so many that the todo servers' states are saved as snapshots."""
        names = [f"todo-{len(self.history)}-{n:03}" for n in range(120)]
        requests = [
            {"type": "RequestWriteTodo", "id": name, "time": "2020-02-01", "data": {"id": name, "title": name}}
            for name in names
        ]
        run("todolog", "append", "--session", "bulk", "--json", stdin=jsonl(requests))
        run("todolog", "done", names[0], "--session", "single", "--json")

    def consume(self, run):
        for name, filters in CONSUMERS.items():
            self.assertEqual(len(run("todolog", "read", "--consumer", name, *filters, "--limit", 2)), 2)
        run("todolog", "read", "--consumer", "tested", "--where", "data.n>4", status=2)

    def erase(self, run):
        run("todolog", "erase", "--stream", f"s-{self.rounds}", "--yes", "--json")
        self.assertEqual(files_with(f'private to {self.rounds}"', self.trial / "store"), [])
        self.load(run)

    def retract(self, run):
        self.load(run)
        last = self.position()
        run("todolog", "retract", "--after", last - 20, "--through", last - 10, "--yes", "--json")
        self.load(run)

    def compact(self, run):
        run("todolog", "compact", "--json")

    def rebuild(self, run):
        run("todolog", "rebuild", "--json")

    def restore(self):
        for folder in (self.control, self.trial):
            shutil.rmtree(folder / "store")
            (folder / "copy").rename(folder / "store")

    def ask(self, run):
        for question in (
            ["read"],
            ["read", "--stream", f"s-{self.rounds}", "--tag", "é", "--backward"],
            ["list", "--all", "--at", "now"],
            ["stats"],
            ["stats", "--by", "data.text", "--measure", "data.n"],
            ["verify"],
        ):
            run("todolog", *question, "--json")


class FirstReleasesStore(StoreTest):
    """A store of format 1. The classes below put stores with other pasts through the same tests."""

    release = FIRST

    def setUp(self):
        super().setUp()
        self.make_past()
        for step in (self.load, self.erase, self.add_todos, self.compact, self.load, self.consume, self.ask):
            step(self.prepare)

    def make_past(self):
        self.load(self.prepare)

    def test_today_goes_on_with_every_kind_of_write(self):
        self.ask(self.agree)
        for step in (self.retry, self.erase, self.consume, self.add_todos, self.compact, self.rebuild):
            step(self.agree)
            self.ask(self.agree)
        # By now the cursors are as today's version saves them.
        self.consume(self.agree)
        self.agree("todolog", "replay", "--json")

    def test_its_cursors_and_sessions_serve_and_its_backup_restores(self):
        sessions = {"all.jsonl": [], "single.jsonl.lz4": ["--session", "single"]}
        for name, options in sessions.items():
            self.prepare("todolog", "export", "-o", name, *options, "--json")
        self.prepare("todolog", "backup", "copy", "--json")
        for name in sessions:
            self.assertGreater(self.agree("todolog", "replay", name, "--json")[0]["compared"], 0)
        self.consume(self.agree)
        self.restore()
        for step in (self.consume, self.load, self.ask):
            step(self.agree)

    def test_forwarding_goes_on_from_its_cursor(self):
        server = self.enterContext(HTTPServer(("127.0.0.1", 0), Collector))
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        self.addCleanup(server.shutdown)
        url = f"http://127.0.0.1:{server.server_port}/"
        options = ["--type", "t1", "--only", "data.n", "--batch", 500, "--retries", 0, "--timeout", "60s", "--json"]
        for run in (self.prepare, self.agree, self.agree):
            server.batches = []
            self.load(run)
            run("todolog", "forward", url, *options)
            self.assertEqual(len(server.batches), 2)
            self.assertEqual(list(differences(*server.batches)), [])
        self.agree("todolog", "forward", f"{url}down", *options, status=5)


class StoreOfBothReleases(FirstReleasesStore):
    """The first release made it and its cursors, and the last one went on in format 1."""

    release = RELEASE

    def make_past(self):
        self.release = FIRST
        for step in (self.load, self.consume, self.compact):
            step(self.prepare)
        self.release = RELEASE

    def test_today_upgrades_it_and_can_then_retract(self):
        self.assertIs(self.agree("todolog", "upgrade", "--json")[0]["upgraded"], True)
        for step in (self.retract, self.consume, self.ask):
            step(self.agree)

    def test_today_goes_on_after_the_release_upgraded_it(self):
        self.assertIs(self.prepare("todolog", "upgrade", "--json")[0]["upgraded"], True)
        self.retract(self.prepare)
        for step in (self.ask, self.consume, self.retry, self.erase, self.compact, self.ask):
            step(self.agree)


class PrunedStore(FirstReleasesStore):
    """A store of format 2, with base states, tombstones, a retraction and an archive."""

    release = RELEASE

    def make_past(self):
        self.load(self.prepare)
        for name in ("tea", "milk"):
            todo = json.dumps({"id": name, "title": name})
            self.prepare("todolog", "append", "--type", "RequestWriteTodo", "--data", todo, "--json")
        self.load(self.prepare)
        self.prune(self.prepare, self.position() - 15)
        self.retract(self.prepare)

    def prune(self, run, position):
        command = ["todolog", "prune", "--through", position, "--archive", "old", "--yes", "--json"]
        self.assertGreater(run(*command)[0]["pruned"], 0)

    def test_what_was_pruned_still_counts(self):
        self.assertEqual(self.agree("todolog", "read", "--stream", "s-1"), [])
        append = ["todolog", "append", "--type", "t", "--json"]
        self.agree(*append, "--stream", "s-1", "--expect-version", 0, status=3)
        self.agree(*append, "--stream", "s-1", "--expect-version", 30)
        self.agree(*append, "--fail-if", '[{"tags":["round:1"]}]', status=2)
        self.agree(*append, "--fail-if", '[{"tags":["unused"]}]')
        self.assertEqual(self.agree("todolog", "done", "tea", "--json")[0]["title"], "tea")

    def test_today_adds_to_its_archive_and_updates_its_backup(self):
        self.prepare("todolog", "backup", "copy", "--update", "--json")
        self.agree("todolog", "read", "--store", "old")
        for name in CONSUMERS:
            self.agree("todolog", "consumers", "--delete", name, "--json")
        self.retract(self.agree)
        self.prune(self.agree, self.position() - 15)
        self.agree("todolog", "backup", "copy", "--update", "--json")
        for command in ("read", "verify"):
            self.agree("todolog", command, "--store", "old", "--json")
        self.ask(self.agree)
        self.restore()
        self.ask(self.agree)


class Mirrors(StoreTest):
    def mirror(self, run):
        for file, filters in MIRRORS.items():
            run("todolog", "mirror", file, *filters, "--json")
            self.query(file, "select position, stream, version, type, id, time, tags, metadata, data from events")

    def goes_on_without_a_rebuild(self, is_pruned):
        self.load(self.prepare)
        self.mirror(self.prepare)
        for file in MIRRORS:
            # A rebuild would undo both.
            self.query(file, "update events set type = 'marked' where position = 8")
            self.query(file, "create index mine on events(type)")
        if is_pruned:
            self.prepare("todolog", "prune", "--through", 40, "--yes", "--json")
        self.load(self.prepare)
        self.mirror(self.prepare)
        # The mirrors have yet to hear of these.
        self.erase(self.prepare)
        self.retract(self.prepare)
        self.mirror(self.agree)
        self.erase(self.agree)
        self.mirror(self.agree)
        for file in MIRRORS:
            self.assertEqual(
                self.query(file, "select position from events indexed by mine where type = 'marked'"), [(8,)]
            )
        self.assertEqual(self.query("all.db", "select max(position) from events"), [(self.position(),)])
        self.assertEqual(files_with('private to 2"', self.trial), [])

    def test_they_go_on_without_a_rebuild(self):
        self.goes_on_without_a_rebuild(is_pruned=False)

    def test_they_do_so_on_a_pruned_log(self):
        self.goes_on_without_a_rebuild(is_pruned=True)


class TodaysCaches(TwinTest):
    def test_the_releases_erase_leaves_the_text_in_none_of_them(self):
        # Nothing in these repeats, so compression leaves them legible.
        note, title = "Qx7Zk2Wv9Jp4", "Hm3Ry8Bn5Tc1"
        # There are enough events for columns, and enough todos for snapshots.
        events = [{"type": "t", "stream": "secret", "tags": ["todo:secret"], "data": {"note": note}}]
        events += [{"type": "t", "data": {"note": f"{n % 5}"}} for n in range(5000)]
        todos = [{"id": "secret", "title": title}, *({"id": f"{n}", "title": "Tea"} for n in range(600))]
        events += [{"type": "RequestWriteTodo", "data": todo} for todo in todos]
        store = self.trial / "store"

        self.run_in(self.trial, RELEASE, ["todolog", "append"], jsonl(events))
        shutil.rmtree(store / "snapshots", ignore_errors=True)
        segments = {text: set(files_with(text, store)) for text in (note, title)}
        for question in (["stats", "--by", "data.note"], ["stats"], ["list"]):
            self.run_in(self.trial, TODAY, ["todolog", *question])
        for text in (note, title):
            self.assertTrue(set(files_with(text, store)) - segments[text], f"No cache holds {text}.")

        self.run_in(self.trial, RELEASE, ["todolog", "erase", "--tag", "todo:secret", "--yes"])
        self.assertEqual(files_with(note, store) + files_with(title, store), [])
