"""A bus that keeps to a size, and what pruning and retracting cost in a large store."""

from bench import Bench, duration, figures, output, seconds, show

LIMIT = 20_000_000
SIZE_CEILING = 1.25
MEMORY_CEILING = 256


def run(bench: Bench) -> bool:
    """Returns whether every figure is under its ceiling."""
    inputs = 5 * bench.count
    bus = figures(bench.library, "retention", bench.empty("retention"), inputs, LIMIT)
    if bus["unlimited largest"] <= SIZE_CEILING * LIMIT:
        raise SystemExit("the bus with no limit stays within it too, which shows nothing: give it more events")
    holds = bus["limited largest"] <= SIZE_CEILING * LIMIT and bus["same state"] == 1
    rows = [
        [
            f"A bus limited to 20 MB takes {inputs:,} inputs",
            f"{duration(bus['limited seconds'])}; {duration(bus['unlimited seconds'])} with no limit",
            f"at most {bus['limited largest'] / 1e6:.1f} MB on disk; "
            f"{bus['unlimited largest'] / 1e6:.0f} with no limit; "
            + ("the same state" if bus["same state"] else "ANOTHER STATE"),
        ]
    ]

    store, count = bench.empty("pruning") / "store", 10 * bench.count
    for _ in range(10):
        seconds(bench.todolog, "append", bench.workload(), "--batch", 10_000, "--store", store)
    jobs = {
        "Retract the last tenth": ("retract", "--after", count * 9 // 10, "--through", count),
        "Prune the first hundredth": ("prune", "--through", count // 100),
        "Prune all but a tenth": ("prune", "--through", count * 8 // 10),
    }
    for name, job in jobs.items():
        elapsed, memory = bench.with_memory(*job, "--yes", "--store", store)
        holds = holds and memory <= MEMORY_CEILING
        rows.append([f"{name} of {count:,} events", duration(elapsed), f"{memory:.0f} MB of memory"])
    output(bench.todolog, "verify", "--store", store)
    show("Pruning and retracting", ["work", "time", "room"], rows)
    return holds
