"""Every command, format and public call, at a usual size and at ten times that, on shapes that nothing was tuned to.

It looks for work that grows faster than its input, or that takes far longer than the like. The times are CPU times,
so that neither the disk nor a second core hides any.
"""

import http.server
import json
import os
import random
import shlex
import shutil
import subprocess
import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import tickets
from bench import Bench, Figures, duration, figures, show

SIZES = (1, 10)
# Ten times the work may take this many times as long, since a larger table fits the processor's caches worse.
GROWTH_CEILING = 15


class Job(NamedTuple):
    """In a command, STORE is a store of tickets and TODOS one of todos. `prepare` makes those and the other files."""

    name: str
    command: str
    # These are not timed. A job that has any works on a copy of its store.
    before: tuple[str, ...] | None = None
    # The job that it is compared with, and how many times as long it may take.
    against: tuple[str, float] | None = None


def changing(name: str, command: str, *before: str, against: tuple[str, float] | None = None) -> Job:
    return Job(name, command, before, against)


def question(arguments: str) -> Job:
    return Job(f"`stats {arguments}`", f"stats {arguments} --store STORE")


def pattern(name: str, expression: str) -> list[Job]:
    return [
        Job(f"`grep -E`, {name}", f"grep -E {shlex.quote(expression)} tickets.jsonl"),
        Job(
            f"`read --where`, {name}",
            f"read --where {shlex.quote('data.text~' + expression)} --store STORE",
            against=(f"`grep -E`, {name}", 3),
        ),
    ]


LOADING = [
    Job("`append` of JSON Lines", "append tickets.jsonl --store new"),
    Job("`append` of a JSON array", "append tickets.json --store new", against=("`append` of JSON Lines", 1.3)),
    Job("`append` of gzip", "append tickets.jsonl.gz --store new", against=("`append` of JSON Lines", 2)),
    Job("`append` of CSV", "append tickets.csv --store new", against=("`append` of JSON Lines", 3)),
    Job("`append` of `read`'s lines", "append own.jsonl --store new", against=("`append` of JSON Lines", 2)),
    Job("`append` of plain lines", "append plain.jsonl --store new"),
    Job("`append` of CloudEvents", "append cloud.jsonl --store new", against=("`append` of plain lines", 1.3)),
    Job("`append --dry-run`", "append tickets.jsonl --dry-run --store new"),
    changing("`append` of the same again", "append tickets.jsonl --store STORE"),
]
READING = [
    Job("`read`", "read --store STORE"),
    Job("`read --backward`", "read --backward --store STORE", against=("`read`", 2)),
    Job("`read --format csv`", "read --format csv --store STORE", against=("`read`", 3)),
    Job("`read --format table`", "read --format table --store STORE", against=("`read --format csv`", 4)),
    Job("`read --format cloudevents`", "read --format cloudevents --store STORE", against=("`read`", 4)),
    Job("`read --fields`", "read --format csv --fields time,data.text,data.agent.name --store STORE"),
    Job("`read --order time`", "read --order time --store STORE"),
    Job("`read --tag`", "read --tag queue:3 --store STORE"),
    Job("`read --stream` with a prefix", "read --stream 'ticket/1*' --store STORE"),
    Job("`read --where` on a number", "read --where 'data.minutes>300' --store STORE"),
    Job("`read --where` on an array", "read --where data.labels=vip --store STORE"),
    *pattern("a word of another script", "ошибка возврат склад"),
    *pattern("classes of other scripts", "(σφάλμα|エラー) [[:alpha:]]+ (住所|σήμερα) .* 📦"),
    Job("`a.*error` on ten times the text", "read --where 'data.text~a.*error' --store long"),
    Job("`[ab].*[0-9]` on ten times the text", "read --where 'data.text~[ab].*[0-9]' --store long"),
    Job("`forward`", "forward COLLECTOR --consumer new --after 0 --batch 1000 --store STORE"),
]
ASKING = [
    Job("`stats`", "stats --store STORE"),
    Job("Many groups as JSON", "stats --by stream --json --store STORE"),
    Job("Many groups as a table", "stats --by stream --store STORE", against=("Many groups as JSON", 2)),
    Job("Many groups as CSV", "stats --by stream --format csv --store STORE", against=("Many groups as JSON", 2)),
    Job("Many measures as JSON", "stats --by data.customer --measure data.minutes --json --store STORE"),
    Job(
        "Many measures as a table",
        "stats --by data.customer --measure data.minutes --store STORE",
        against=("Many measures as JSON", 2),
    ),
    question("--by stream --top 10"),
    question("--by id --top 10"),
    question("--by hour --unique data.customer --tz Europe/Athens --json"),
    question("--by data.agent.name,type,month --json"),
    question("--by data.labels --measure data.minutes --percentiles 50,99"),
    question("--by data.customer --measure data.minutes --sort sum --json"),
    question("--by day --html page.html"),
    question("--by metadata.channel --tag queue:3"),
    question("funnel ticket.opened ticket.replied ticket.closed --window 30d --by data.agent.name"),
    question("retention --actor data.customer --period day"),
    question("visits --actor data.customer"),
    question("paths --steps 8"),
    question("fields"),
]
RETRACT_ONE = "retract --after 99 --through 100 --yes --store STORE"
PRUNE_HALF = "prune --through HALF --yes --store STORE"
UPKEEP = [
    Job("`info`", "info --store STORE"),
    changing("`info` after one retraction", "info --store STORE", RETRACT_ONE, against=("`info`", 2)),
    changing("`info` after a prune", "info --store STORE", PRUNE_HALF),
    Job("`verify`", "verify --store STORE"),
    changing("`repair`", "repair --store STORE"),
    changing("`rebuild`", "rebuild --store STORE"),
    changing("`compact`", "compact --store STORE"),
    changing("`upgrade`", "upgrade --store STORE"),
    Job("`backup`", "backup new --store STORE"),
    changing("`backup --update`", "backup new --update --store STORE", "backup new --store STORE"),
    changing("`mirror`", "mirror new.db --store STORE"),
    changing(
        "`mirror` after one retraction",
        "mirror new.db --store STORE",
        "mirror new.db --store STORE",
        RETRACT_ONE,
        against=("`mirror`", 0.2),
    ),
    changing("`erase --stream`", "erase --stream ticket/7 --yes --store STORE"),
    changing("`erase --tag`", "erase --tag queue:3 --yes --store STORE"),
    changing("`erase --field`", "erase --tag queue:3 --field data.text --yes --store STORE"),
    changing("`forget`", "forget nobody --yes --store STORE"),
    changing("`retract`", "retract --after 0 --through HALF --yes --store STORE"),
    changing("`prune --archive`", PRUNE_HALF + " --archive new"),
    changing("`prune --keep-bytes`", "prune --keep-bytes HALF0 --forget-names --yes --store STORE"),
    changing("`prune` of unique names", "prune --through ALL --yes --store names"),
    changing(
        "`append` of new names after that",
        "append more.jsonl --store names",
        "prune --through ALL --yes --store names",
    ),
    Job("`consumers`, with ten times the consumers", "consumers --store watched"),
    changing("`prune`, with ten times the consumers", "prune --through 1 --yes --store watched"),
]
TODOS = [
    Job("`append` of requests, one in fifty a list", "append requests.jsonl --store new"),
    Job("`import-todos`", "import-todos todo.txt --store new"),
    Job("`list --all`", "list --all --store TODOS"),
    Job("`list --at`", "list --at 1000 --store TODOS"),
    Job("`history`", "history t7 --store TODOS"),
    changing("`add`", "add milk --store TODOS"),
    changing("`done`", "done t7 --store TODOS"),
    Job("`sessions`", "sessions --store TODOS"),
    Job("`export`", "export -o new.jsonl --store TODOS"),
    Job("`replay`", "replay session.jsonl"),
    Job("`replay --trace`", "replay session.jsonl --trace"),
    Job("`replay --invariants`", "replay session.jsonl --invariants"),
    Job("`replay --html`", "replay session.jsonl --html page.html"),
    Job("`export --redact`", "export --redact -o new.jsonl --store TODOS", against=("`replay`", 5)),
]
JOBS = LOADING + READING + ASKING + UPKEEP + TODOS


class Collector(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object, **__: object) -> None:
        pass


class Site:
    """The files and stores of one size, in a folder of their own."""

    def __init__(self, bench: Bench, size: int, collector: str) -> None:
        self.bench, self.size = bench, size
        self.count = size * bench.count // 20
        self.folder = bench.empty(f"wide-{size}")
        self.words = {"HALF0": f"{self.count // 2}0", "HALF": str(self.count // 2), "ALL": str(4 * self.count)}
        self.words["COLLECTOR"] = collector

    def run(self, command: str, output: str = "output") -> float:
        """Returns its CPU time."""
        arguments = [self.words.get(word, word) for word in shlex.split(command)]
        program = [] if arguments[0] in ("grep", "gzip") else [str(self.bench.todolog)]
        environment = os.environ | {"LC_ALL": "C.UTF-8"}
        with open(self.folder / output, "wb") as out, open(self.folder / "errors", "w+") as errors:
            child = subprocess.Popen(program + arguments, cwd=self.folder, env=environment, stdout=out, stderr=errors)
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise SystemExit(f"{command}: {(self.folder / 'errors').read_text()}")
        return usage.ru_utime + usage.ru_stime

    def time(self, job: Job) -> float:
        store = self.folder / job.command.partition("--store ")[2].split(" ")[0]
        spare = self.folder / "spare"
        if job.before is not None:
            shutil.copytree(store, spare)
        for command in job.before or ():
            self.run(command)
        elapsed = self.run(job.command)
        if job.before is not None:
            shutil.rmtree(store)
            spare.rename(store)
        for path in self.folder.glob("new*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        return elapsed

    def write(self, name: str, rows: Iterable[object]) -> None:
        with open(self.folder / name, "w") as file:
            file.writelines(json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in rows)

    def prepare(self) -> None:
        self.prepare_tickets()
        self.prepare_todos()
        for name, first in [("names.jsonl", 0), ("more.jsonl", 4 * self.count)]:
            numbers = range(first, first + 4 * self.count)
            self.write(name, ({"type": "t", "stream": f"s-{n}", "tags": [f"g:{n}"]} for n in numbers))
        self.run("append names.jsonl --batch 10000 --store names")
        text = "a lot of words and no fault " * 40 * self.size
        texts = ("error " + text + chr(97 + n % 26) for n in range(2000))
        self.write("long.jsonl", ({"type": "t", "data": {"text": text}} for text in texts))
        self.run("append long.jsonl --store long")
        self.run("append tickets.jsonl --store watched")
        for n in range(200 * self.size):
            self.run(f"read --consumer reader-{n} --after {n * 97 + 1} --limit 1 --store watched")

    def prepare_tickets(self) -> None:
        events = list(tickets.events(self.count))
        self.write("tickets.jsonl", events)
        self.write("tickets.json", [events])
        self.run("gzip -1 -c tickets.jsonl", output="tickets.jsonl.gz")
        # These two hold the same events.
        attributes = {"specversion": "1.0", "datacontenttype": "application/json", "subject": "support"}
        cores = [({key: event[key] for key in ("id", "type", "time", "data")}, event["stream"]) for event in events]
        self.write("plain.jsonl", (core | {"stream": stream, "metadata": attributes} for core, stream in cores))
        self.write("cloud.jsonl", (attributes | core | {"source": stream} for core, stream in cores))
        self.run("append tickets.jsonl --batch 1000 --store STORE")
        self.run("read --store STORE", output="own.jsonl")
        columns = "id,stream,type,time,data.text,data.customer,data.minutes"
        self.run(f"read --format csv --fields {columns} --store STORE", output="tickets.csv")

    def prepare_todos(self) -> None:
        count = self.count // 10
        self.write("requests.jsonl", requests(count, listing=True))
        self.write("writes.jsonl", requests(count, listing=False))
        (self.folder / "todo.txt").write_text("".join(f"(B) заказ {n} +shop @town\n" for n in range(count)))
        self.run("append writes.jsonl --session s --store TODOS")
        self.run("export -o session.jsonl --store TODOS")


def requests(count: int, listing: bool) -> Iterator[object]:
    """Adds a todo with every other request, and toggles one with the rest."""
    rng = random.Random(1)
    for n in range(count):
        if listing and n % 50 == 49:
            yield {"type": "RequestTodoViewModels", "data": {}}
        elif n % 2 == 0:
            title = " ".join(rng.choices(rng.choice(tickets.VOCABULARIES), k=4))
            yield {"type": "RequestWriteTodo", "data": {"id": f"t{n // 2}", "title": title}}
        else:
            yield {"type": "RequestToggleCompleteTodoViewModel", "data": {"id": f"t{rng.randrange(n // 2 + 1)}"}}


def run(bench: Bench) -> bool:
    """Returns whether everything is under its ceilings."""
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Collector)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    found: list[Figures] = []
    for size in SIZES:
        site = Site(bench, size, f"http://127.0.0.1:{server.server_port}/")
        site.prepare()
        found.append(measure(bench, site))
        shutil.rmtree(site.folder)
    server.shutdown()
    return report(*found)


def measure(bench: Bench, site: Site) -> Figures:
    def one_round() -> Figures:
        calls = figures(bench.library, "calls", bench.empty("calls"), site.count)
        return {job.name: site.time(job) for job in JOBS} | {f"In Swift: {name}": calls[name] for name in sorted(calls)}

    return bench.medians(one_round)


def report(small: Figures, large: Figures) -> bool:
    against = {job.name: job.against for job in JOBS}
    rows = []
    for name in small:
        growth = large[name] / small[name]
        row = [name, duration(small[name]), duration(large[name])]
        row.append(f"{growth:.1f}×" + ("" if growth <= GROWTH_CEILING else ", missed"))
        if other := against.get(name):
            ratio = large[name] / large[other[0]]
            row += [f"{ratio:.2f}× {other[0]}", f"{other[1]}×" + ("" if ratio <= other[1] else ", missed")]
        rows.append(row + [""] * (6 - len(row)))
    show("Wide", ["work", "usual size", "ten times that", "growth", "compared", "ceiling"], rows)
    return not any("missed" in cell for row in rows for cell in row[3:])
