"""How times and memory change with ten times the events, and with other shapes of events."""

import itertools
import json
import random
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

import peers
from bench import Bench, Figures, duration, figures, rate, seconds, show, size
from workload import WORDS, compact

SIZES = (1, 10)
LOOKUPS = ["open", "append", "read one stream", "tag query", "id check"]
ANALYSES = {
    "`stats funnel`": ("stats", "funnel", "Created", "Renamed", "Completed"),
    "`stats retention`": ("stats", "retention", "--period", "day"),
}


def with_ids_and_tags(source: Path, copies: int = 1) -> Iterator[str]:
    """Each copy has streams of its own. Event n has the id `e<n>`, and shares the tag `g<n/10>` with nine others."""
    numbers = itertools.count()
    for copy in range(copies):
        with source.open() as lines:
            for line, n in zip(lines, numbers, strict=False):
                yield f'{{"id":"e{n}","tags":["g{n // 10}"],' + line[1:-1].replace('"task-', f'"task-{copy}', 1)


def scattered(source: Path) -> Iterator[str]:
    lines = source.read_text().splitlines()
    random.Random(1).shuffle(lines)
    return iter(lines)


def large(source: Path, count: int) -> Iterator[str]:
    rng = random.Random(1)
    with source.open() as lines:
        for event in map(json.loads, itertools.islice(lines, count)):
            event["data"]["notes"] = " ".join(rng.choices(WORDS, k=330))
            yield compact(event)


def run(bench: Bench) -> None:
    sources = {copies: bench.write(f"{copies}.jsonl", with_ids_and_tags(bench.workload(), copies)) for copies in SIZES}
    commands = in_turns(bench.rounds, lambda copies, _: grow(bench, copies, sources[copies]))
    for source in sources.values():
        source.unlink()
    jobs = in_turns(3 * bench.rounds, lambda copies, turn: small_jobs(bench, copies, turn))
    small, big = (jobs[copies] | commands[copies] for copies in SIZES)
    rows = []
    for name in small:
        if not name.endswith(" MB"):
            memory = [f"{found[f'{name} MB']:.0f} MB" for found in (small, big) if f"{name} MB" in found]
            ratio = f"{big[name] / small[name]:.2f}×"
            rows.append([name, duration(small[name]), duration(big[name]), ratio, ", ".join(memory)])
    header = ["work", *(f"{copies * bench.count:,} events" for copies in SIZES), "growth", "peak memory"]
    show("Growth", header, rows)


def in_turns(count: int, measure: Callable[[int, int], Figures]) -> dict[int, Figures]:
    """Each size's median times and highest memory. They take turns, since the machine's speed drifts."""
    turns = [{copies: measure(copies, turn) for copies in SIZES} for turn in range(count)]

    def summary(copies: int, name: str) -> float:
        values = [turn[copies][name] for turn in turns]
        return max(values) if name.endswith(" MB") else statistics.median(values)

    return {copies: {name: summary(copies, name) for name in turns[0][copies]} for copies in SIZES}


def grow(bench: Bench, copies: int, source: Path) -> Figures:
    store = bench.empty(f"grown-{copies}")
    found: Figures = {}
    commands = {
        "`append --batch 1000`": ("append", source, "--batch", 1000),
        "`read`": ("read",),
        "`verify`": ("verify",),
    }
    for name, arguments in (commands | ANALYSES).items():
        found[name], found[f"{name} MB"] = bench.with_memory(*arguments, "--store", store)
    return found


def small_jobs(bench: Bench, copies: int, turn: int) -> Figures:
    store = bench.work / f"grown-{copies}"
    library = figures(bench.library, "lookups", store, copies * bench.count)
    event = ("append", "--type", "t", "--stream", f"cron-{turn}", "--store", store)
    script = statistics.median(seconds(bench.todolog, *event, "--id", n, "--expect-version", n) for n in range(20))
    return {name: library[name] for name in LOOKUPS} | {"append with an id, whole process": script}


def run_shapes(bench: Bench) -> None:
    source = bench.workload()
    shapes: dict[str, Callable[[], Iterator[str]]] = {
        "The workload": lambda: iter(source.read_text().splitlines()),
        "Streams scattered across the log": lambda: scattered(source),
        "An id and a tag on every event": lambda: with_ids_and_tags(source),
        "2 KB payloads, a fifth as many events": lambda: large(source, bench.count // 5),
    }
    rows = []
    for name, lines in shapes.items():
        found = of_shape(bench, list(lines()))
        reads = [rate(found[work]) for work in ("scan", "uncopied stream", "stream")]
        rows.append([name, rate(found["bulk"]), f"{found['bytes']:.1f}", *reads])
    show(
        "Shapes of events",
        ["events", "bulk append", "bytes an event", "scan", "one stream, no copies", "with copies"],
        rows,
    )


def of_shape(bench: Bench, lines: list[str]) -> Figures:
    source = bench.write("shape.jsonl", lines)
    streams = peers.pick_streams(bench, lines)

    def one_round() -> Figures:
        store = bench.empty("store")
        bulk = len(lines) / bench.load(source, store)
        return {"bulk": bulk, "bytes": size(store) / len(lines)} | figures(bench.library, "read", store, streams)

    return bench.medians(one_round)
