"""Times the command on a replica of a PostgreSQL on loopback, and prints Markdown tables."""

import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from postgres import postgres, scratch

ORDERS = 1_000_000
IDLE_SECONDS = 30


def orders(numbers: Iterable[int]) -> str:
    def order(n: int) -> dict[str, object]:
        data = {"cents": n * 104_729 % 50_000, "currency": ("EUR", "USD")[n % 2], "note": f"item {n}"}
        return {"type": "order.placed", "stream": f"customer-{n % 10_000}", "data": data}

    return "".join(f"{json.dumps(order(n))}\n" for n in numbers)


def todos(count: int) -> str:
    requests = ({"type": "RequestWriteTodo", "stream": "todos", "data": {"title": f"todo {n}"}} for n in range(count))
    return "".join(f"{json.dumps(request)}\n" for request in requests)


class Bench:
    def __init__(self, command: str, folder: Path, address: Callable[[str], str]) -> None:
        self.command, self.folder, self.address = command, folder, address
        self.megabytes = 0.0

    def run(self, store: str, *words: object, stdin: str = "") -> float:
        """Returns the seconds that it took, and notes its memory."""
        (self.folder / "input").write_text(stdin)
        call = ["/usr/bin/time", "-f%M", "-o", self.folder / "memory", self.command, "--store", self.folder / store]
        with (self.folder / "input").open() as lines:
            started = time.perf_counter()
            subprocess.run(
                [*map(str, [*call, *words])],
                stdin=lines,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                check=True,
            )
            seconds = time.perf_counter() - started
        self.megabytes = int((self.folder / "memory").read_text()) / 1024
        return seconds

    def compare(self, title: str, first: Callable[[], float], second: Callable[[], float], runs: int) -> None:
        pairs = [(first(), second()) for _ in range(runs + 1)][1:]
        ours, base = (statistics.median(side) for side in zip(*pairs, strict=True))
        print(f"| {title} | {ours * 1000:,.1f} ms | {base * 1000:,.1f} ms | {ours / base:.2f}× |", flush=True)

    def writes(self) -> None:
        print("| writing | offline | in a store of its own | ratio |\n| --- | ---: | ---: | ---: |")
        self.run("writer", "sync", self.address("writes"))
        for title, lines, batch, runs in (
            ("One event, in a process of its own", orders([1]), 1, 101),
            ("5,000 commits of one event", orders(range(5000)), 1, 5),
            ("200 commits of 1,000", orders(range(200_000)), 1000, 5),
            ("5,000 todo requests, one to a commit", todos(5000), 1, 5),
        ):
            sides = [partial(self.run, store, "append", "--batch", batch, stdin=lines) for store in ("writer", "local")]
            self.compare(title, sides[0], sides[1], runs)

    def reads_and_syncs(self) -> None:
        for store in ("large", "small"):
            self.run(store, "sync", self.address(store))
        self.run("large", "append", "--batch", 1000, stdin=orders(range(ORDERS)))
        self.run("large", "append", stdin=todos(2000))
        self.run("large", "sync")
        self.run("large", "compact")
        shutil.copytree(self.folder / "large", self.folder / "waiting")
        self.run("waiting", "append", "--batch", 1, stdin=orders(range(8000)) + todos(2000))

        print("\n| reading a million | with 10,000 commits waiting | with none | ratio |\n| --- | ---: | ---: | ---: |")
        for words in (
            ("read",),
            ("read", "--stream", "customer-7"),
            ("stats", "--by", "data.currency"),
            ("stats",),
        ):
            self.compare(
                f"`{' '.join(words)}`", partial(self.run, "waiting", *words), partial(self.run, "large", *words), 11
            )

        def sync_one(store: str) -> float:
            self.run(f"{store}-hub", "--cluster", self.address(store), "append", stdin=todos(1))
            self.run(store, "append", stdin=todos(1))
            return self.run(store, "sync")

        print("\n| syncing | a million events | an empty log | ratio |\n| --- | ---: | ---: | ---: |")
        self.compare(
            "Pull one request, run one again, push it", partial(sync_one, "large"), partial(sync_one, "small"), 21
        )

    def push(self) -> None:
        self.run("pusher", "sync", self.address("push"))
        self.run("pusher", "append", "--batch", 1, stdin=todos(100_000))
        self.run("push-hub", "--cluster", self.address("push"), "append", stdin=todos(1))
        seconds = self.run("pusher", "sync")
        print(f"\n100,000 requests are run again and pushed in {seconds:.1f} s and {self.megabytes:.0f} MB.")

    def idle(self) -> None:
        def nanoseconds(process: int) -> int:
            return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{process}/task").glob("*/schedstat"))

        with subprocess.Popen(
            [self.command, "--store", self.folder / "large", "sync", "--follow"], stdout=subprocess.DEVNULL
        ) as child:
            time.sleep(8)
            before = nanoseconds(child.pid)
            time.sleep(IDLE_SECONDS)
            share = (nanoseconds(child.pid) - before) / (IDLE_SECONDS * 1e9)
            child.kill()
        print(f"An idle `sync --follow` uses {share:.3%} of a core.")


def main(command: str) -> None:
    with postgres() as server, scratch() as folder:
        bench = Bench(command, folder, server.address)
        for measure in (bench.writes, bench.reads_and_syncs, bench.push, bench.idle):
            measure()


if __name__ == "__main__":
    main(*sys.argv[1:])
