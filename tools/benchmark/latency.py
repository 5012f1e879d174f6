"""How long a single commit and a stream's read can take while the same handle does its upkeep."""

import clicks
import peers
from bench import Bench, Figures, duration, figures, show

MEANWHILE = {
    "nothing": "Nothing",
    "copying": "Copying by stream",
    "columns": "Making columns",
    "repacking": "Repacking, five times a second",
    "pruning": "Pruning a fiftieth, five times a second",
}
CALLS = ["commit", "read"]
RANKS = {"median": "median", "99": "99th percentile", "longest": "longest"}


def run(bench: Bench) -> None:
    source = clicks.write(bench, bench.count)
    streams = peers.pick_streams(bench, source.read_text().splitlines())

    def one_round() -> Figures:
        store = bench.empty("store")
        bench.load(source, store)
        return figures(bench.library, "latency", store, streams)

    found = bench.medians(one_round)
    columns = [(call, rank) for call in CALLS for rank in RANKS]
    rows = [
        [name, *(duration(found[f"{key} {call} {rank}"]) for call, rank in columns)] for key, name in MEANWHILE.items()
    ]
    show("Latency", ["meanwhile", *(f"{call}, {RANKS[rank]}" for call, rank in columns)], rows)
