"""Deciding and pruning among a million entities, and forgetting one subject in a large store."""

from pathlib import Path

from bench import Bench, duration, figures, output, seconds, show

DECIDING_CEILING = 2
PRUNING_SECONDS = 1
MEMORY_CEILING = 256

Row = tuple[str, str, str, bool]


def run(bench: Bench) -> bool:
    """Returns whether every figure is under its ceiling."""
    rows = entities(bench) + forgetting(bench)
    table = [[work, result, ceiling + ("" if holds else ", missed")] for work, result, ceiling, holds in rows]
    show("Entities and forgetting", ["work", "result", "ceiling"], table)
    return all(holds for *_, holds in rows)


def entities(bench: Bench) -> list[Row]:
    folder, report = bench.empty("entities"), bench.work / "memory"

    def measured(job: str) -> dict[str, float]:
        found = figures("/usr/bin/time", "-f", "%M", "-o", report, bench.library, job, folder, bench.count)
        return found | {"memory": int(report.read_text()) / 1000}

    first = measured("load-entities")
    times = bench.medians(lambda: measured("decide-entities"))
    prunes = [measured("prune-entities") for _ in range(3 * bench.rounds)]
    slowest, memory = (max(prune[figure] for prune in prunes) for figure in ("seconds", "memory"))

    def deciding(work: str, suffix: str) -> Row:
        pruned, unpruned = times["pruned" + suffix], times["unpruned" + suffix]
        result = f"{duration(pruned)}, {pruned / unpruned:.2f}× the time on an unpruned log"
        return work, result, f"{DECIDING_CEILING}×", pruned <= DECIDING_CEILING * unpruned

    return [
        deciding(f"`decide` on one of {bench.count:,} pruned entities", ""),
        deciding("The same, if it appends nothing", " reading"),
        (
            f"A prune that touches 1,000 of them, the slowest of {len(prunes)}",
            f"{duration(slowest)}, {memory:.0f} MB",
            f"{PRUNING_SECONDS} s, {MEMORY_CEILING} MB",
            slowest <= PRUNING_SECONDS and memory <= MEMORY_CEILING,
        ),
        ("The first prune, which touches all", f"{duration(first['first prune'])}, {first['memory']:.0f} MB", "", True),
    ]


def forgetting(bench: Bench) -> list[Row]:
    store = bench.empty("forgetting") / "store"
    for copy in range(10):
        seconds(bench.todolog, "append", bench.workload(), "--batch", 10_000, "--store", store)
        data = f'{{"name":{{"$personal":"member:{copy % 5}","value":"Ann"}}}}'
        seconds(bench.todolog, "append", "--type", "joined", "--data", data, "--store", store)
    seconds(bench.todolog, "compact", "--store", store)
    before = sealed_segments(store)
    elapsed, memory = bench.with_memory("forget", "member:1", "--yes", "--store", store)
    rewritten = len(before - sealed_segments(store))
    output(bench.todolog, "verify", "--store", store)
    result = f"{duration(elapsed)}, {memory:.0f} MB, {rewritten} of {len(before)} segments rewritten"
    return [(f"Forget a subject with 2 values in {10 * bench.count:,} events", result, "2 segments", rewritten <= 2)]


def sealed_segments(store: Path) -> set[tuple[str, int]]:
    return {(path.name, path.stat().st_mtime_ns) for path in sorted(store.glob("*.log"))[:-1]}
