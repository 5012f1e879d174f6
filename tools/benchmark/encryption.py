"""What a key costs on the clicks, beside what it costs SQLite to become SQLCipher."""

import itertools
import os
from collections.abc import Callable
from unittest import mock

import clicks
import peers
from bench import Bench, Figures, figures, output, rate, seconds, show, size

# The work, our figure, the peers' figure, how to print them, and the share of the plain figure that must be left.
ROWS: list[tuple[str, str, str, Callable[[float], str], float]] = [
    ("Bulk append, 1,000 a commit", "bulk", "bulk", rate, 0.85),
    ("One durable event a commit", "single", "single", rate, 0.85),
    ("Scan of all payloads", "scan", "scan", rate, 0.7),
    ("Read one stream, with no copies", "uncopied stream", "stream", rate, 0.7),
    ("The same, once the copies are made", "stream", "stream", rate, 0.7),
    ("Disk space an event, index included", "bytes", "bytes", peers.bytes_each, 1 / 1.05),
]


def run(bench: Bench) -> bool:
    """Returns whether every floor holds."""
    source, key = clicks.write(bench, bench.count), bench.work / "key"
    peers.prepare(bench, source)
    peers.build(bench.work / "ciphered", "-DSQLITE_HAS_CODEC", "-I/usr/include/sqlcipher", "-lsqlcipher")
    with source.open() as file:
        few = bench.write("few.jsonl", (line.rstrip() for line in itertools.islice(file, peers.SINGLES)))
    output(bench.todolog, "keygen", key)

    def ours() -> Figures:
        store = bench.empty("store")
        found = {"bulk": bench.count / bench.load(source, store), "bytes": size(store) / bench.count}
        found |= figures(bench.library, "read", store, bench.work / "streams.txt")
        singly = seconds(bench.todolog, "append", few, "--batch", 1, "--store", bench.empty("singles"))
        return found | {"single": peers.SINGLES / singly}

    def one_round() -> Figures:
        stores = {"plain": ours()}
        with mock.patch.dict(os.environ, TODOLOG_KEY_FILE=str(key)):
            stores["key"] = ours()
        for name, program in [("sqlite", "peers"), ("sqlcipher", "ciphered")]:
            stores[name] = figures(bench.work / program, "sqlite", bench.work / "all.tsv", bench.empty("sqlite"))
        return {f"{store} {name}": value for store, found in stores.items() for name, value in found.items()}

    found, table, holds = bench.medians(one_round), [], True
    for work, own, theirs, spell, floor in ROWS:
        plain, keyed = found[f"plain {own}"], found[f"key {own}"]
        is_held = (keyed / plain if spell is rate else plain / keyed) >= floor
        holds &= is_held
        sqlite, sqlcipher = found[f"sqlite {theirs}"], found[f"sqlcipher {theirs}"]
        share = f"{keyed / plain:.0%}" + ("" if is_held else ", missed")
        table.append([work, spell(keyed), share, spell(sqlcipher), f"{sqlcipher / sqlite:.0%}"])
    show("Encryption", ["work", "with a key", "of plain", "SQLCipher", "of SQLite"], table)
    return holds
