"""Runs the benchmark. Start it through tools/bench. Exits with 1 if a figure misses its floor or its ceiling."""

import argparse
import sys
import tempfile
from pathlib import Path

import bus
import clicks
import deciding
import encryption
import growth
import latency
import life
import lifetime
import peers
import questions
import scripts
import tables
import todos
import wide
from bench import Bench

PARTS = {
    "clicks": clicks.run,
    "questions": questions.run,
    "large": questions.run_large,
    "peers": peers.run,
    "deciding": deciding.run,
    "growth": growth.run,
    "shapes": growth.run_shapes,
    "todos": todos.run,
    "bus": bus.run,
    "lifetime": lifetime.run,
    "life": life.run,
    "scripts": scripts.run,
    "tables": tables.run,
    "latency": latency.run,
    "encryption": encryption.run,
    "wide": wide.run,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("todolog", type=Path)
    parser.add_argument("library", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--events", type=int, default=1_000_000, help="at most 4,000,000")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_intermixed_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part named {', '.join(unknown)}")
    with tempfile.TemporaryDirectory(prefix="todolog-bench-") as folder:
        bench = Bench(args.todolog.resolve(), args.library.resolve(), Path(folder), args.events, args.rounds)
        verdicts = [PARTS[part](bench) for part in args.parts or PARTS]
    return int(False in verdicts)


if __name__ == "__main__":
    sys.exit(main())
