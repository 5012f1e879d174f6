"""The product beside the stores that a user would pick instead, on the same events."""

import itertools
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
from bench import Bench, Figures, duration, figures, output, rate, seconds, show, size
from workload import compact

PEERS = {"sqlite": "SQLite", "rocksdb": "RocksDB", "lmdb": "LMDB"}
SINGLES = 5000
SEALED_SINGLES = 50_000
# The work, our figure, the other figure and whose it is, how to print them, and the floor of the ratio.
Row = tuple[str, str, str, str, Callable[[float], str], float]


def run(bench: Bench) -> bool:
    """Returns whether every floor holds."""
    prepare(bench, bench.workload())
    with bench.workload().open() as file:
        lines = [line.rstrip() for line in itertools.islice(file, SEALED_SINGLES)]
    bench.write("few.jsonl", lines[:SINGLES])
    bench.write("some.jsonl", lines)
    return report(bench.medians(lambda: one_round(bench)) | sealed_sizes(bench))


def build(program: Path, *sqlite_flags: str) -> None:
    source = Path(__file__).with_name("peers.cc")
    output("g++", "-O2", "-std=c++20", source, "-o", program, *sqlite_flags, "-lrocksdb", "-llmdb")


def prepare(bench: Bench, events: Path) -> None:
    """Builds the peers' program, and writes the events for it and the streams that everyone reads."""
    build(bench.work / "peers", "-lsqlite3")
    lines = events.read_text().splitlines()
    bench.write("all.tsv", (f"{e['stream']}\t{e['type']}\t{compact(e['data'])}" for e in map(json.loads, lines)))
    pick_streams(bench, lines)


def pick_streams(bench: Bench, lines: list[str]) -> Path:
    """The streams of 5,000 evenly picked events, as the peers' program picks them."""
    return bench.write("streams.txt", (json.loads(lines[n * 7919 % len(lines)])["stream"] for n in range(5000)))


def measure_peers(bench: Bench) -> Figures:
    found: Figures = {}
    for peer in PEERS:
        measured = figures(bench.work / "peers", peer, bench.work / "all.tsv", bench.empty(peer))
        found |= {f"{peer} {name}": value for name, value in measured.items()}
    return found


def one_round(bench: Bench) -> Figures:
    work, found = bench.work, measure_peers(bench)
    store, database = bench.empty("store"), work / "sqlite" / "db"
    found["bulk"] = bench.count / bench.load(bench.workload(), store)
    found["bytes"] = size(store) / bench.count
    found |= figures(bench.library, "read", store, work / "streams.txt")
    found["bytes with copies"] = size(store) / bench.count
    found |= figures(bench.library, "decode", store)
    found |= grouping(bench, store)
    found["print"] = seconds(bench.todolog, "read", "--store", store)
    found["sqlite3 print"] = seconds("sqlite3", database, "select position, stream, version, type, data from e")
    found["single"] = SINGLES / seconds(bench.todolog, "append", work / "few.jsonl", "--batch", 1, "--store", store)
    found |= figures(bench.library, "tasks", bench.empty("tasks"))
    return found | from_a_script(bench, store, database)


def grouping(bench: Bench, store: Path) -> Figures:
    start = time.perf_counter()
    printed = output(bench.todolog, "stats", "--by", "data.user", "--until", "2026-06-01", "--json", "--store", store)
    middle = time.perf_counter()
    truth = duckdb.execute(f"select data.user, count(*) from '{bench.workload()}' group by 1").fetchall()
    end = time.perf_counter()
    if {row["key"][0]: row["count"] for row in json.loads(printed)["rows"]} != dict(truth):
        raise SystemExit("stats disagrees with DuckDB")
    return {"group": middle - start, "duckdb group": end - middle}


def from_a_script(bench: Bench, store: Path, database: Path) -> Figures:
    ours, theirs = [], []
    for n in range(60):
        insert = f"insert into e(stream, version, type, data) values('cron', {n + 1}, 't', '{{}}')"
        theirs.append(seconds("sqlite3", database, insert))
        event = ("--type", "t", "--data", "{}", "--stream", "cron", "--expect-version", n)
        ours.append(seconds(bench.todolog, "append", *event, "--store", store))
    return {"script": statistics.median(ours), "sqlite3 script": statistics.median(theirs)}


def sealed_sizes(bench: Bench) -> Figures:
    """The same events in large commits and in single ones. Sizes do not vary, so one round will do."""
    sizes = {}
    for name, batch in [("sealed bulk", 1000), ("sealed singles", 1)]:
        store = bench.empty("sealed")
        bench.load(bench.work / "some.jsonl", store, batch)
        output(bench.todolog, "compact", "--store", store)
        sizes[name] = size(store) / min(SEALED_SINGLES, bench.count)
    return sizes


def best(found: Figures, work: str) -> tuple[str, str]:
    peer = max(PEERS, key=lambda name: found[f"{name} {work}"])
    return f"{peer} {work}", PEERS[peer]


def bytes_each(value: float) -> str:
    return f"{value:.1f} bytes"


def report(found: Figures) -> bool:
    rows: list[Row] = [
        ("Bulk append from JSON Lines, 1,000 a commit", "bulk", *best(found, "bulk"), rate, 6),
        ("One durable event a commit", "single", *best(found, "single"), rate, 1.1),
        ("The same", "single", "bare sync", "a bare write and sync", rate, 0),
        ("64 tasks, each awaiting single appends", "64 tasks", "1 task", "one task", rate, 15),
        ("Disk space an event, index included", "bytes", "rocksdb bytes", "RocksDB", bytes_each, 1.4),
        ("The same, with the copies by stream", "bytes with copies", "rocksdb bytes", "RocksDB", bytes_each, 0),
        (
            "Disk space with one event a commit, sealed",
            "sealed singles",
            "sealed bulk",
            "our bulk",
            bytes_each,
            1 / 1.5,
        ),
        ("One checked append, whole process", "script", "sqlite3 script", "sqlite3", duration, 0.7),
        ("Scan of all payloads, in a view", "scan", "lmdb scan", "LMDB", rate, 1.2),
        ("The same, with `for await`", "async scan", "lmdb scan", "LMDB", rate, 1.2),
        ("Read one stream, with no copies", "uncopied stream", "sqlite stream", "SQLite", rate, 1),
        ("The same, once the copies are made", "stream", "lmdb stream", "LMDB", rate, 1),
        ("The same, with one `for await` each", "async stream", "sqlite stream", "SQLite", rate, 0),
        ("Replay into Codable events", "decode", "foundation", "JSONDecoder", rate, 3),
        ("`read` of everything", "print", "sqlite3 print", "sqlite3", duration, 1),
        ("`stats --by` a data field, first asking", "group", "duckdb group", "DuckDB on the JSON", duration, 3),
    ]
    return compare("Tasks", rows, found)


def compare(workload: str, rows: list[Row], found: Figures) -> bool:
    """Prints our rows and the peers' own figures. Returns whether every floor holds."""
    table, holds = [], True
    for work, ours, theirs, whose, spell, floor in rows:
        ratio = found[ours] / found[theirs] if spell is rate else found[theirs] / found[ours]
        holds &= ratio >= floor
        verdict = "" if not floor else f"{floor:.2g}×" + ("" if ratio >= floor else ", missed")
        table.append([work, spell(found[ours]), f"{spell(found[theirs])}, {whose}", f"{ratio:.2f}×", verdict])
    show(f"{workload}, beside the peers", ["work", "todolog", "compared with", "times better", "floor"], table)
    works = list(itertools.product(PEERS, ["bulk", "single", "scan", "stream"]))
    cells = {work: rate(found[" ".join(work)]) for work in works}
    peers = [
        [name, *(cells[w] for w in works if w[0] == peer), bytes_each(found[f"{peer} bytes"])]
        for peer, name in PEERS.items()
    ]
    show(f"{workload}, the peers", ["store", "bulk", "single commits", "scan", "streams", "an event"], peers)
    return holds
