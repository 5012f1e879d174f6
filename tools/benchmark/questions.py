"""`stats` on the clicks, beside DuckDB and ClickHouse on their own loaded, typed tables. The answers must agree.

Ours is timed as a whole process. The peers are timed inside this one: ClickHouse in an open session, and DuckDB from
opening its file, as a command must. DuckDB is also timed in an open session, which no floor is measured against.
"""

import json
import shutil
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import clicks
import duckdb
from bench import Bench, duration, output, seconds, show, size
from chdb.session import Session

Rows = list[list[Any]]
WEEK_MILLISECONDS = 7 * 86_400_000
COLUMN_BYTES_CEILING = 25
MEMORY_CEILING = 512


class Question(NamedTuple):
    name: str
    arguments: str
    # Turns our JSON into the rows that the peers give.
    rows: Callable[[Any], Rows] | None = None
    duckdb: str | None = None
    clickhouse: str | None = None


def groups(figure: str) -> Callable[[Any], Rows]:
    return lambda result: [[*row["key"], row[figure]] for row in result["rows"]]


def names(result: Any) -> Rows:
    return [[name] for name in result["actors"]]


def cohort_cells(result: Any) -> Rows:
    return [[c["period"], k, n] for c in result["cohorts"] for k, n in enumerate(c["retained"]) if n]


def in_both(name: str, arguments: str, rows: Callable[[Any], Rows], sql: str) -> Question:
    return Question(name, arguments, rows, sql, sql)


# How many times better than the faster peer each must be, once it has been asked before.
FLOORS = {
    "Count by a field": 1.2,
    "Daily active users": 3,
    "Filtered sum by two fields": 1.5,
    "One week of the log": 0.9,
    "Funnel": 2,
    "Retention": 3,
    "Top ten visitors": 1.2,
    "95th percentile by country": 1.2,
    "Count by a pattern": 1.2,
}
MAIN = [
    in_both("Count by a field", "--by data.page", groups("count"), "select page, count(*) from e group by 1"),
    Question(
        "Daily active users",
        "--by day --unique stream",
        groups("unique"),
        "select time::date::text, count(distinct stream) from e group by 1",
        "select toString(toDate(time)), uniqExact(stream) from e group by 1",
    ),
    in_both(
        "Filtered sum by two fields",
        "--where data.browser=Safari --by data.country,data.plan --measure data.millis",
        groups("sum"),
        "select country, plan, sum(millis) from e where browser = 'Safari' group by 1, 2",
    ),
    in_both(
        "One week of the log",
        "--since 2026-02-02 --until 2026-02-09 --by data.country",
        groups("count"),
        "select country, count(*) from e where time >= '2026-02-02' and time < '2026-02-09' group by 1",
    ),
    Question(
        "Funnel",
        "funnel search cart purchase --window 7d",
        lambda result: [[step["actors"] for step in result["steps"]]],
        None,
        f"select countIf(n >= 1), countIf(n >= 2), countIf(n >= 3) from (select windowFunnel({WEEK_MILLISECONDS})"
        "(toUInt64(toUnixTimestamp64Milli(time)), type = 'search', type = 'cart', type = 'purchase') n from e "
        "where type in ('search', 'cart', 'purchase') group by stream)",
    ),
    Question(
        "Retention",
        "retention",
        cohort_cells,
        "with a as (select distinct stream, date_trunc('week', time)::date w from e), "
        "b as (select w, min(w) over (partition by stream) f from a) "
        "select f::text, (w - f) // 7, count(*) from b group by 1, 2",
        "select toString(f), intDiv(w - f, 7), count() from (select groupUniqArray(toMonday(time)) ws, arrayMin(ws) f "
        "from e group by stream) array join ws as w group by 1, 2",
    ),
]
OTHERS = [
    in_both(
        "Top ten visitors",
        "--by stream --top 10",
        groups("count"),
        "select stream, count(*) from e group by 1 order by 2 desc, 1 limit 10",
    ),
    Question(
        "95th percentile by country",
        "--by data.country --measure data.millis --percentiles 95",
        lambda result: [[*row["key"], row["percentiles"]["95"]] for row in result["rows"]],
        "select country, quantile_disc(millis, 0.95) from e group by 1",
    ),
    Question(
        "Count by a pattern",
        "--where data.page~^/products/1[0-9]$ --by type",
        groups("count"),
        "select type, count(*) from e where regexp_matches(page, '^/products/1[0-9]$') group by 1",
        "select type, count() from e where match(page, '^/products/1[0-9]$') group by 1",
    ),
    Question("Funnel with a test, by country", "funnel view[data.plan=pro] cart purchase --by data.country"),
    Question("Funnel with an alias", "funnel search cart purchase --actor stream --alias data.plan"),
    Question("Retention by plan", "retention --by data.plan"),
    Question("Visits", "visits"),
    Question("Paths", "paths --from search"),
    Question("Fields", "fields"),
]
PEOPLE = [
    Question(
        "Who did one thing and not another",
        "actors --did cart --not purchase",
        names,
        "select stream from e where type in ('cart', 'purchase') group by 1 having max(type) = 'cart'",
    ),
    Question(
        "Who dropped out of a funnel",
        "funnel cart purchase --dropped 1",
        names,
        "select stream from e where type in ('cart', 'purchase') group by 1 having min(time) filter (type = 'cart') "
        "> coalesce(max(time) filter (type = 'purchase'), '-infinity')",
    ),
    Question(
        "Retention from one event to another",
        "retention --start cart --return purchase",
        cohort_cells,
        "with s as (select stream, min(time) t from e where type = 'cart' group by 1) "
        "select date_trunc('week', t)::date::text, "
        "(date_trunc('week', time)::date - date_trunc('week', t)::date) // 7, "
        "count(distinct stream) from e join s using (stream) where type = 'purchase' and time >= t group by 1, 2",
    ),
    Question(
        "A sum for each user",
        "--by data.country --measure data.millis --unique stream",
        groups("sumPerUnique"),
        "select country, sum(millis) / count(distinct stream) from e group by 1",
    ),
    Question(
        "Change from week to week",
        "--by week --change",
        groups("change"),
        "select w::text, (n - lag(n) over t) / lag(n) over t from (select date_trunc('week', time)::date w, count(*) n "
        "from e group by 1) window t as (order by w)",
    ),
    Question("By weekday", "--by weekday", groups("count"), "select dayname(time), count(*) from e group by 1"),
    Question("By tags", "--by tags"),
]
DASHBOARD = [*PEOPLE, *MAIN[:2], MAIN[4]]


def load_peers(source: Path, folder: Path) -> list[Callable[[str], Rows]]:
    """Returns ways to ask DuckDB, ClickHouse, and a DuckDB that stays open."""
    duck = duckdb.connect(str(folder / "duck.db"))
    duck.execute(f"create table e as select id, stream, type, time::timestamp as time, unnest(data) from '{source}'")
    duck.execute("checkpoint")
    copy = shutil.copy(folder / "duck.db", folder / "closed.db")

    def open_and_ask(sql: str) -> Rows:
        with duckdb.connect(str(copy), read_only=True) as connection:
            return [list(row) for row in connection.sql(sql).fetchall()]

    house: Any = Session(str(folder / "clickhouse"))  # type: ignore[no-untyped-call]
    house.query("set session_timezone = 'UTC', output_format_json_quote_64bit_integers = 0")
    coded = ", ".join(f"toLowCardinality(data.{name}) {name}" for name in ["page", "country", "browser", "plan"])
    house.query(
        "create table e engine = MergeTree order by time as select id, stream, toLowCardinality(type) type, time, "
        f"{coded}, data.millis millis, data.referrer referrer, data.screen screen, data.app app "
        f"from file('{source}', JSONEachRow, $$id UUID, stream String, type String, time DateTime64(3, 'UTC'), "
        "data Tuple(page String, country String, browser String, plan String, millis Int64, referrer String, "
        "screen Tuple(width Int32, touch Bool), app Tuple(version String, locale String))$$)"
    )
    house.query("optimize table e final")
    return [
        open_and_ask,
        lambda sql: list(json.loads(str(house.query(sql, "JSONCompact")))["data"]),
        lambda sql: [list(row) for row in duck.sql(sql).fetchall()],
    ]


def timed(ask: Callable[[str], Any], text: str) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = ask(text)
    return time.perf_counter() - start, answer


def forget_columns(store: Path) -> None:
    shutil.rmtree(store / "snapshots", ignore_errors=True)


def load(bench: Bench, source: Path) -> Path:
    store = bench.empty("store")
    seconds(bench.todolog, "append", source, "--batch", 10_000, "--store", store)
    return store


def run(bench: Bench) -> bool:
    """Returns whether every floor holds."""
    count = 3 * bench.count
    source = clicks.write(bench, count)
    store = load(bench, source)
    peers = load_peers(source, bench.empty("tables"))

    def ask(arguments: str) -> Any:
        return json.loads(output(bench.todolog, "stats", *arguments.split(), "--json", "--store", store))

    table, holds = [], True
    for question in MAIN + OTHERS + PEOPLE:
        firsts = []
        for _ in range(bench.rounds):
            forget_columns(store)
            firsts.append(timed(ask, question.arguments)[0])
        ours, *theirs = later_times(question, [ask, *peers], rounds=3 * bench.rounds)
        ratio = min((taken / ours for taken in theirs[:2] if taken), default=0)
        least = FLOORS.get(question.name)
        floor = "" if least is None else f"{least}×" + ("" if ratio >= least else ", missed")
        holds &= "missed" not in floor
        times = [duration(taken) if taken else "" for taken in [statistics.median(firsts), ours, *theirs]]
        table.append([question.name, *times, f"{ratio:.2f}×" if ratio else "", floor])
    header = ["question", "first asking", "later", "DuckDB", "ClickHouse", "DuckDB, open", "times better", "floor"]
    show(f"Questions on {count:,} clicks", header, table)

    forget_columns(store)
    for question in MAIN:
        ask(question.arguments)
    added = size(store / "snapshots") / count
    print(f"\nThe first six questions leave {added:.1f} bytes of columns an event, of at most {COLUMN_BYTES_CEILING}.")
    return time_dashboard(bench, store) and holds and added <= COLUMN_BYTES_CEILING


def time_dashboard(bench: Bench, store: Path) -> bool:
    """Returns whether one page of ten questions takes no longer than the ten do one by one."""
    file = bench.write("dashboard.txt", (f"{question.name}: {question.arguments}" for question in DASHBOARD))
    page = ["dashboard", file, "-o", bench.work / "dashboard.html", "--store", store]
    each = [["stats", *question.arguments.split(), "--json", "--store", store] for question in DASHBOARD]
    bench.with_memory(*page)
    times = bench.medians(
        lambda: {"page": seconds(bench.todolog, *page), "each": sum(seconds(bench.todolog, *call) for call in each)}
    )
    holds = times["page"] <= times["each"]
    print(
        f"\nA dashboard of {len(DASHBOARD)} questions takes {duration(times['page'])} and "
        f"{bench.with_memory(*page)[1]:.0f} MB. One by one they take {duration(times['each'])}"
        + ("." if holds else ", which is less: missed.")
    )
    return holds


def later_times(question: Question, askers: list[Callable[[str], Any]], rounds: int) -> list[float]:
    """The median times of ours and of each peer, or 0 for one that is not asked. They take turns, after one each."""
    texts = [question.arguments, question.duckdb, question.clickhouse, question.duckdb]
    turns = [
        [timed(ask, text) if text else (0.0, None) for ask, text in zip(askers, texts, strict=True)]
        for _ in range(rounds + 1)
    ]
    for (_, ours), *theirs in turns:
        for _, answer in theirs:
            if question.rows and answer is not None and sorted(answer) != sorted(question.rows(ours)):
                raise SystemExit(f"{question.name}: a peer has another answer")
    return [statistics.median(taken for taken, _ in column) for column in zip(*turns[1:], strict=True)]


def run_large(bench: Bench) -> bool:
    """Returns whether every question stays within its memory."""
    count = 10 * bench.count
    source = clicks.write(bench, count)
    store = load(bench, source)
    source.unlink()
    table, holds = [], True
    for question in MAIN + OTHERS + PEOPLE:
        forget_columns(store)
        arguments = ["stats", *question.arguments.split(), "--json", "--store", str(store)]
        (first, first_memory), *later = [bench.with_memory(*arguments) for _ in range(bench.rounds + 1)]
        memory = max(first_memory, *(memory for _, memory in later))
        holds &= memory <= MEMORY_CEILING
        verdict = f"{MEMORY_CEILING} MB" + ("" if memory <= MEMORY_CEILING else ", missed")
        typical = statistics.median(taken for taken, _ in later)
        table.append([question.name, duration(first), duration(typical), f"{memory:.0f} MB", verdict])
    show(f"Questions on {count:,} clicks", ["question", "first asking", "later", "peak memory", "ceiling"], table)
    return time_dashboard(bench, store) and holds
