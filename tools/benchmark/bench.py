"""What every part of the benchmark needs: the programs, a scratch folder, clocks and tables."""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from workload import compact, events

Figures = dict[str, float]


def output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds(*command: object) -> float:
    """The time of the whole process, with its output thrown away."""
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def figures(*command: object) -> Figures:
    result: Figures = json.loads(output(*command))
    return result


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def show(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n## {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |", flush=True)


def rate(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}/s"


def duration(value: float) -> str:
    unit, scale = ("s", 1) if value >= 1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
    return f"{value * scale:.3g} {unit}"


@dataclass
class Bench:
    todolog: Path
    library: Path
    work: Path
    count: int
    rounds: int

    def medians(self, one_round: Callable[[], Figures]) -> Figures:
        results = [one_round() for _ in range(self.rounds)]
        return {name: statistics.median(result[name] for result in results) for name in results[0]}

    def empty(self, name: str) -> Path:
        """A new folder, with the removal of the old one already on disk."""
        shutil.rmtree(self.work / name, ignore_errors=True)
        (self.work / name).mkdir()
        os.sync()
        return self.work / name

    def write(self, name: str, lines: Iterable[str]) -> Path:
        with open(self.work / name, "w") as file:
            file.writelines(line + "\n" for line in lines)
        os.sync()
        return self.work / name

    def workload(self) -> Path:
        path = self.work / "all.jsonl"
        return path if path.exists() else self.write(path.name, map(compact, events(self.count)))

    def load(self, source: Path, store: Path, batch: int = 1000) -> float:
        """The checked append afterwards makes sure that no index work is put off until the clock has stopped."""
        bulk = seconds(self.todolog, "append", source, "--batch", batch, "--store", store)
        check = ("--type", "t", "--stream", "first", "--time", "2027-01-01", "--expect-version", 0)
        return bulk + seconds(self.todolog, "append", *check, "--store", store)

    def with_memory(self, *arguments: object) -> tuple[float, float]:
        """A command's time, and its peak resident memory in MB."""
        report = self.work / "memory"
        elapsed = seconds("/usr/bin/time", "-f", "%M", "-o", report, self.todolog, *arguments)
        return elapsed, int(report.read_text()) / 1000
