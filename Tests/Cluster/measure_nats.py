"""Times the given todolog binary against three servers on loopback, and prints a Markdown table."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from servers import Servers

SECONDS = 3
RUNS = 3


def commit_lines(writer: int, count: int) -> bytes:
    def event(n: int) -> dict[str, object]:
        data = {"order": n * 7919 % 100_003, "cents": n * 104_729 % 50_000, "currency": "EUR", "note": f"item {n}"}
        return {"type": "order.placed", "stream": f"customer-{writer}-{n % 100}", "data": data}

    return "".join(f"{json.dumps(event(n))}\n" for n in range(count)).encode()


def write(command: list[str], lines: bytes, count: int) -> list[float]:
    """Sends one commit's events at a time, and returns the seconds from each to its acknowledgement."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdin
        assert child.stdout
        latencies: list[float] = []
        total = 0.0
        # The first commit also connects, and is not counted.
        while total < SECONDS:
            started, appended = time.perf_counter(), 0
            child.stdin.write(lines)
            child.stdin.flush()
            while appended < count:
                appended += json.loads(child.stdout.readline())["appended"]
            latencies.append(time.perf_counter() - started)
            total += latencies[-1] if len(latencies) > 1 else 0
    return latencies[1:]


def run(binary: str, address: str, writers: int, count: int) -> tuple[float, float, float, float]:
    """Events a second, the median and 99th percentile in milliseconds, and events a second into a new cache."""
    with tempfile.TemporaryDirectory(prefix="todolog-measure-") as folder, ThreadPoolExecutor(writers) as pool:

        def command(cache: object, *words: str) -> list[str]:
            return [binary, "--json", "--cluster", address, "--store", str(Path(folder) / str(cache)), *words]

        subprocess.run(command("founder", "info"), capture_output=True, check=True)
        jobs = [
            pool.submit(write, command(writer, "append", "--batch", str(count)), commit_lines(writer, count), count)
            for writer in range(writers)
        ]
        each = [job.result() for job in jobs]
        started = time.perf_counter()
        info = subprocess.run(command("newcomer", "info"), capture_output=True, check=True)
        catching_up = json.loads(info.stdout)["events"] / (time.perf_counter() - started)
    cuts = statistics.quantiles([1000 * latency for latencies in each for latency in latencies], n=100)
    return sum(count * len(latencies) / sum(latencies) for latencies in each), cuts[49], cuts[98], catching_up


def main(binary: str) -> None:
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}. Each figure is the median of {RUNS} runs.\n")
    print("| writers | events a commit | events/s | median | 99th percentile | catching up, events/s |")
    print("| ---: | ---: | ---: | ---: | ---: | ---: |")
    with Servers(3) as servers:
        for count in (1, 100, 1000):
            for writers in (1, 3):
                runs = [run(binary, servers.address(f"m{count}-{writers}-{n}"), writers, count) for n in range(RUNS)]
                rate, median, tail, catching_up = (statistics.median(column) for column in zip(*runs, strict=True))
                figures = f"{rate:,.0f} | {median:.2f} ms | {tail:.1f} ms | {catching_up:,.0f}"
                print(f"| {writers} | {count:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
