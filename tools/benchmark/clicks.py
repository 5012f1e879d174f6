"""The main workload, a shop's clicks, and how the stores do on it. usage: clicks.py COUNT [SEED]"""

import datetime
import itertools

import random
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import peers
from bench import Bench, Figures, figures, rate, size
from workload import compact

TYPES = {"view": 70, "search": 12, "cart": 10, "checkout": 5, "purchase": 3}
COUNTRIES = "US DE GB FR IN BR JP CA AU NL SE ES IT PL MX KR".split()
BROWSERS = ["Chrome", "Safari", "Firefox", "Edge", "Samsung Internet"]
PLANS = ["free", "free", "pro", "team"]


def events(count: int, seed: int = 1) -> Iterator[dict[str, Any]]:
    """Ninety days of events, with random ids, and each visitor's events scattered across the log."""
    rng = random.Random(seed)
    start, step = datetime.datetime(2026, 1, 1), 90 * 86_400_000 // count
    visitors = [
        (f"user-{rng.getrandbits(48):012x}", rng.choice(COUNTRIES), rng.choice(BROWSERS), rng.choice(PLANS))
        for _ in range(count // 20)
    ]
    types, weights = list(TYPES), list(itertools.accumulate(TYPES.values()))
    for n in range(count):
        stream, country, browser, plan = visitors[int(len(visitors) * rng.random() ** 2 * (0.3 + 0.7 * n / count))]
        yield {
            "id": str(uuid.UUID(int=rng.getrandbits(128), version=4)),
            "stream": stream,
            "type": rng.choices(types, cum_weights=weights)[0],
            "time": (start + datetime.timedelta(milliseconds=n * step + rng.randrange(step))).isoformat(
                timespec="milliseconds"
            ),
            "data": {
                "page": f"/products/{int(5000 * rng.random() ** 3)}",
                "country": country,
                "browser": browser,
                "plan": plan,
                "millis": int(rng.lognormvariate(5.5, 0.8)),
                "referrer": f"https://site{int(300 * rng.random() ** 4)}.example/",
                "screen": {"width": rng.choice([390, 1280, 1440, 1920]), "touch": rng.random() < 0.5},
                "app": {"version": f"4.{n * 12 // count}.0", "locale": f"en-{country}"},
            },
        }


def write(bench: Bench, count: int) -> Path:
    return bench.write("clicks.jsonl", map(compact, events(count)))


def run(bench: Bench) -> bool:
    """Returns whether every floor holds."""
    source = write(bench, bench.count)
    peers.prepare(bench, source)

    def one_round() -> Figures:
        found = peers.measure_peers(bench)
        store = bench.empty("store")
        found["bulk"] = bench.count / bench.load(source, store)
        found["bytes"] = size(store) / bench.count
        found |= figures(bench.library, "read", store, bench.work / "streams.txt")
        return found | {"bytes with copies": size(store) / bench.count}

    found = bench.medians(one_round)
    rows: list[peers.Row] = [
        ("Bulk append from JSON Lines, 1,000 a commit", "bulk", *peers.best(found, "bulk"), rate, 5.6),
        ("Disk space an event, index included", "bytes", "rocksdb bytes", "RocksDB", peers.bytes_each, 1.3),
        ("The same, with the copies by stream", "bytes with copies", "lmdb bytes", "LMDB", peers.bytes_each, 0),
        ("Scan of all payloads", "scan", "lmdb scan", "LMDB", rate, 1),
        ("Read one scattered stream, with no copies", "uncopied stream", "sqlite stream", "SQLite", rate, 0.8),
        ("The first 5,000 reads, while copies are made", "first stream", "sqlite stream", "SQLite", rate, 0.8),
        ("Later reads, on a new handle", "stream", "lmdb stream", "LMDB", rate, 2),
        ("The same, with one `for await` each", "async stream", "lmdb stream", "LMDB", rate, 0),
    ]
    return peers.compare("Clicks", rows, found)


if __name__ == "__main__":
    for event in events(*map(int, sys.argv[1:3])):
        print(compact(event))
