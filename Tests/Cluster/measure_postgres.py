"""Times the library beside a plain events table on one PostgreSQL on loopback, and prints a Markdown table."""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from postgres import Server, postgres, run, scratch

RUNS = 3
BATCHES = 1000
STREAMS = 10_000
TABLE = """
    DROP TABLE IF EXISTS events;
    CREATE TABLE events (position bigserial PRIMARY KEY, stream text NOT NULL, version bigint NOT NULL,
        type text NOT NULL, time timestamptz NOT NULL DEFAULT now(), data json NOT NULL, UNIQUE (stream, version));
"""
SINGLE = f"""\\set s random(0, {STREAMS - 1})
\\set v random(-1000000000000, -1)
INSERT INTO events (stream, version, type, data) VALUES ('customer-' || :s, :v, 'order.placed',
    '{{"order" : 7919, "cents" : 4729, "currency" : "EUR", "note" : "item 1"}}');
"""
READ = f"""\\set s random(0, {STREAMS - 1})
SELECT * FROM events WHERE stream = 'customer-' || :s ORDER BY version;
"""
ROWS = {
    "single": "Single commits, events/s",
    "batch": "Batches of 1,000, events/s",
    "view": "Reads of a stream within one view, streams/s",
    "fresh": "Reads of a stream, each up to date, streams/s",
}


def row(n: int) -> str:
    data = {"order": n * 7919 % 100_003, "cents": n * 104_729 % 50_000, "currency": "EUR", "note": f"item {n}"}
    return f"customer-{n % STREAMS}\t{n // STREAMS}\torder.placed\t{json.dumps(data, separators=(',', ':'))}\n"


def measure_table(server: Server, folder: Path) -> dict[str, float]:
    """The server's own clients, with prepared statements and COPY. Its writer is spared looking up versions."""

    def rate(script: str, count: int) -> float:
        (folder / "script").write_text(script)
        said = run("pgbench", *server.login, "-n", "-M", "prepared", "-t", count, "-f", folder / "script", "postgres")
        return float(re.findall(r"tps = ([\d.]+)", said)[0])

    server.ask(TABLE)
    single = rate(SINGLE, 3000)
    with (folder / "copies").open("w") as copies:
        for start in range(0, BATCHES * 1000, 1000):
            copies.write("COPY events (stream, version, type, data) FROM STDIN;\n")
            copies.writelines([*map(row, range(start, start + 1000)), "\\.\n"])
    started = time.perf_counter()
    run("psql", *server.login, "-Xq", "-v", "ON_ERROR_STOP=1", "-d", "postgres", "-f", folder / "copies")
    batch = BATCHES * 1000 / (time.perf_counter() - started)
    server.ask("VACUUM ANALYZE events")
    rate(READ, STREAMS)
    reads = rate(READ, 5000)
    return {"single": single, "batch": batch, "view": reads, "fresh": reads}


def measure_log(command: str, library: str, address: str, folder: Path) -> dict[str, float]:
    words = [library, "sharing", address, str(folder), str(BATCHES), str(STREAMS)]
    figures: dict[str, float] = json.loads(subprocess.check_output(words))
    started = time.perf_counter()
    newcomer = [command, "--cluster", address, "--store", str(folder / "new"), "read", "--backward", "--limit", "1"]
    with subprocess.Popen(newcomer, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdout
        count = json.loads(child.stdout.read())["position"]
        usage = os.wait4(child.pid, 0)[2]
    return figures | {"catching up": count / (time.perf_counter() - started), "memory": usage.ru_maxrss / 1024}


def main(command: str, library: str) -> None:
    ours, theirs = [], []
    with postgres(shared_buffers="512MB", max_wal_size="4GB") as server:
        for number in range(RUNS):
            with scratch() as folder:
                server.ask("CHECKPOINT")
                ours.append(measure_log(command, library, server.address(f"run-{number}"), folder))
                server.ask("CHECKPOINT")
                theirs.append(measure_table(server, folder))
        print(f"PostgreSQL {server.ask('SHOW server_version')}. Each figure is the median of {RUNS} runs.\n")

    def median(runs: list[dict[str, float]], name: str) -> float:
        return statistics.median(figures[name] for figures in runs)

    print("| | this log | a plain table | ratio |\n| --- | ---: | ---: | ---: |")
    for name, title in ROWS.items():
        log, table = median(ours, name), median(theirs, name)
        print(f"| {title} | {log:,.0f} | {table:,.0f} | {log / table:.2f}× |")
    rate, memory = median(ours, "catching up"), median(ours, "memory")
    print(f"\nA new machine catches up at {rate:,.0f} events a second, in {memory:.0f} MB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
