"""Running a command for each event, beside xargs."""

import shutil

from bench import Bench, seconds, show

EVENTS = 5000
FLOOR = 0.8


def run(bench: Bench) -> bool:
    """Returns whether consume keeps its share of the rate of xargs."""
    folder = bench.empty("scripts")
    store, lines = folder / "store", folder / "lines"
    lines.write_text("".join(f'{{"type":"t","data":{{"n":{number}}}}}\n' for number in range(EVENTS)))
    seconds(bench.todolog, "append", lines, "--store", store)
    command = shutil.which("true") or "true"
    times = bench.medians(
        lambda: {
            "consume": seconds(bench.todolog, "--store", store, "consume", "each", "--after", 0, "--", command),
            "xargs": seconds("xargs", "-n1", "-d", "\n", "-a", lines, command),
        }
    )
    share = times["xargs"] / times["consume"]
    row = [f"Run `true` for each of {EVENTS:,} events", *(f"{EVENTS / time:,.0f}/s" for time in times.values())]
    show("Scripts", ["work", "`consume`", "`xargs -n1`", "share", "floor"], [[*row, f"{share:.0%}", f"{FLOOR:.0%}"]])
    return share >= FLOOR
