"""The main job: requests through the todo servers."""

import random
import statistics
from collections.abc import Iterator

from bench import Bench, Figures, duration, figures, rate, seconds, show
from workload import WORDS, compact

TODOS = 10_000
INPUTS = 100_000


def requests() -> Iterator[str]:
    """Adds the todos, and then toggles and renames them at random."""
    rng = random.Random(1)
    for n in range(INPUTS):
        todo = f"t{n if n < TODOS else rng.randrange(TODOS)}"
        if n < TODOS or rng.random() < 0.5:
            yield compact(
                {"type": "RequestWriteTodo", "data": {"id": todo, "title": " ".join(rng.choices(WORDS, k=4))}}
            )
        else:
            yield compact({"type": "RequestToggleCompleteTodoViewModel", "data": {"id": todo}})


def one_round(bench: Bench) -> Figures:
    store, session = ("--store", bench.empty("store")), bench.work / "session.jsonl"
    found = {"append": seconds(bench.todolog, "append", bench.work / "requests.jsonl", "--batch", 1000, *store)}
    found["rebuild"] = seconds(bench.todolog, "rebuild", *store)
    seconds(bench.todolog, "export", "-o", session, *store)
    found["replay"] = seconds(bench.todolog, "replay", session, "--json")
    found["add"] = statistics.median(seconds(bench.todolog, "add", f"Todo {n}", *store) for n in range(60))
    found["plain"] = statistics.median(seconds(bench.todolog, "append", "--type", "t", *store) for _ in range(60))
    return found | figures(bench.library, "observers")


def run(bench: Bench) -> None:
    bench.write("requests.jsonl", requests())
    found = bench.medians(lambda: one_round(bench))
    add, crowd = found["add"] / found["plain"], found["no observers"] / found["1,000 observers"]
    rows = [
        ["`append --batch 1000`, in inputs", rate(INPUTS / found["append"])],
        ["`rebuild`, in inputs", rate(INPUTS / found["rebuild"])],
        ["`replay` of the session file, in inputs", rate(INPUTS / found["replay"])],
        [f"`add` with {TODOS:,} todos, whole process", f"{duration(found['add'])}, {add:.1f}× a plain append"],
        [
            "Sends in memory with 1,000 observers of other cases",
            f"{rate(found['1,000 observers'])}, {crowd:.2f}× the time with none",
        ],
    ]
    show("Todos", ["work", "result"], rows)
