"""The stats command: its answers as JSON, text, CSV and a page."""

import csv
import re

from support import CommandTest

HOSTILE = "</script><img src=x onerror=\"document.title='broken'\">"


def event(user, kind, time, **data):
    return {"stream": user, "type": kind, "time": time, "data": data}


SHOP = [
    event("ann", "signup", "2026-03-02T09:00:00Z"),
    event("bob", "signup", "2026-03-03T23:30:00Z"),
    event("ann", "purchase", "2026-03-04T09:00:00Z", total=0.1),
    event("cy", "signup", "2026-03-10T12:00:00Z"),
    event("bob", "purchase", "2026-03-17T23:30:00Z", total="0.2"),
]


class ShopTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.append(SHOP)


class Answers(ShopTest):
    def test_summary_follows_the_log_and_writes_no_events(self):
        self.assertEqual(self.answer("stats")["types"], {"signup": 3, "purchase": 2})
        self.append([event("ann", "signup", "2026-01-01T00:00:00Z")])
        stats = self.answer("stats")
        self.assertEqual((stats["events"], stats["streams"], stats["first"]), (6, 3, "2026-01-01T00:00:00Z"))
        self.assertEqual(len(self.read()), 6)

    def test_summary_takes_filters(self):
        stats = self.answer("stats", "--type", "purchase", "--tz", "Europe/Berlin")
        self.assertEqual((stats["streams"], stats["days"]), (2, {"2026-03-04": 1, "2026-03-18": 1}))

    def test_summary_counts_todos_and_refusals(self):
        write = {"type": "RequestWriteTodo", "time": "2026-03-01T00:00:00Z"}
        done = {"title": "b", "completedAt": "2026-03-01T02:00:00Z"}
        self.append([write | {"data": data} for data in ({"title": "a"}, done, {"title": " "})], status=1)
        stats = self.answer("stats")
        self.assertEqual(stats["todos"], {"open": 1, "completed": 1, "deleted": 0})
        self.assertEqual((stats["completionRate"], stats["medianSecondsToComplete"], stats["refused"]), (0.5, 7200, 1))

    def test_measure(self):
        [row] = self.answer("stats", "--by", "month", "--unique", "stream", "--measure", "data.total")["rows"]
        figures = {"count": 5, "unique": 3, "sum": 0.3, "min": 0.1, "max": 0.2, "mean": 0.15, "skipped": 3}
        self.assertEqual(row, {"key": ["2026-03"], "sumPerUnique": 0.1, **figures})

    def test_funnel_for_people(self):
        text = self.todolog("stats", "funnel", "signup", "purchase", "--window", "7d").stdout
        self.assertRegex(text, r"purchase +1 +33\.3% +33\.3% +2d")

    def test_a_mistyped_step_is_pointed_out(self):
        self.assertIn("did you mean purchase?", self.todolog("stats", "funnel", "signup", "purchse").stderr)

    def test_retention_csv_leaves_the_future_blank(self):
        rows = list(csv.reader(self.todolog("stats", "retention", "--format", "csv").stdout.splitlines()))
        self.assertEqual(rows[1:], [["2026-03-02", "2", "2", "0", "1"], ["2026-03-09", "1", "1", "0", ""]])

    def table(self, *words):
        return list(csv.reader(self.todolog("stats", *words, "--format", "csv").stdout.splitlines()))

    def test_top_rows_with_percentiles(self):
        words = [
            "--by",
            "stream",
            "--measure",
            "data.total",
            "--percentiles",
            "50,99.9",
            "--top",
            "2",
            "--sort",
            "mean",
        ]
        rows = self.answer("stats", *words)["rows"]
        self.assertEqual([(row["key"], row["percentiles"]["99.9"]) for row in rows], [(["bob"], 0.2), (["ann"], 0.1)])
        self.assertEqual([row[-2:] for row in self.table(*words)], [["p50", "p99.9"], ["0.2", "0.2"], ["0.1", "0.1"]])

    def test_breakdowns(self):
        groups = self.answer("stats", "funnel", "signup", "purchase[data.total>0.1]", "--by", "week")["groups"]
        actors = [(group["key"], [step["actors"] for step in group["steps"]]) for group in groups]
        self.assertEqual(actors, [(["2026-03-02"], [2, 1]), (["2026-03-09"], [1, 0])])
        rows = self.table("retention", "--by", "stream")
        self.assertEqual(rows[0], ["stream", "period", "actors", "week 0", "week 1", "week 2"])
        self.assertEqual(rows[3], ["cy", "2026-03-09", "1", "1", "0", ""])

    def test_lists_of_actors(self):
        self.assertEqual(self.todolog("stats", "actors", "--did", "purchase").stdout, "ann\nbob\n")
        dropped = ["stats", "funnel", "signup", "purchase", "--window", "7d", "--dropped", 1]
        self.assertEqual(self.answer(*dropped), {"count": 2, "actors": ["bob", "cy"]})
        table = self.todolog(*dropped, "--by", "week", "--format", "csv").stdout
        self.assertEqual(table.split(), ["week,actor", "2026-03-02,bob", "2026-03-09,cy"])

    def test_change_and_sum_for_each_in_a_spreadsheet(self):
        question = ["--by", "week", "--change", "--measure", "data.total", "--actor", "stream", "--until", "2026-03-18"]
        rows = csv.DictReader(self.todolog("stats", *question, "--format", "csv").stdout.splitlines())
        found = [(row["sumPerUnique"], row["change"][:5], row["partial"]) for row in rows]
        self.assertEqual(found, [("0.05", "", "false"), ("0", "-0.66", "false"), ("0.2", "0", "true")])

    def test_weekdays_stay_in_order_beside_years(self):
        rows = self.todolog("stats", "--by", "year,weekday").stdout.splitlines()[1:]
        self.assertEqual([row.split()[1] for row in rows], ["Monday", "Tuesday", "Wednesday"])

    def test_visits_paths_and_fields(self):
        visits = {"visits": 4, "actors": 3, "medianSeconds": 0, "medianEvents": 1}
        self.assertEqual(self.answer("stats", "visits", "--gap", "2d"), visits)
        self.assertEqual(self.table("visits", "--gap", "2d"), [list(visits), ["4", "3", "0", "1"]])
        self.assertEqual(
            self.answer("stats", "paths", "--top", "1")["paths"], [{"types": ["signup", "purchase"], "actors": 2}]
        )
        self.assertEqual(self.table("paths")[2], ["signup", "", "1"])
        self.assertEqual(self.table("fields")[1:], [["data.total", "2", "number string", '[0.1,"0.2"]']])

    def test_empty_periods_are_shown_to_people_only(self):
        self.append([event("cy", "signup", "2027-01-01T00:00:00Z")])
        text = self.todolog("stats", "--by", "day").stdout
        self.assertRegex(text, r"2026-03-05 +0\n")
        self.assertRegex(text, r"2026-03-18 … 2026-12-31 +0\n")
        self.assertRegex(self.todolog("stats").stdout, r"2026-03-16 +0\n")
        self.assertEqual(len(self.answer("stats", "--by", "day")["rows"]), 6)

    def test_warnings_name_the_way_out(self):
        self.append([event("default", "signup", "2026-03-01", total="19,99")])
        for words, hint in [
            (["--where", "data.totl!=1"], "did you mean data.total?"),
            (["funnel", "signup", "purchase"], "--actor"),
            (["funnel", "signup", "purchase", "--type", "signup"], "none that is selected fits 'purchase'"),
        ]:
            with self.subTest(words):
                self.assertIn(hint, self.todolog("stats", *words).stderr)
        self.assertIn("--decimal-mark", self.complaint("stats", "--measure", "data.total"))

    def test_a_table_shows_the_empty_periods_at_its_ends(self):
        shown = self.todolog("stats", "--by", "day", "--since", "2026-03-16", "--until", "2026-03-20").stdout
        self.assertEqual(
            re.findall(r"2026-03-(\d\d) +(\d)", shown), [("16", "0"), ("17", "1"), ("18", "0"), ("19", "0")]
        )

    def test_each_kind_has_its_own_help(self):
        shown = self.todolog("stats", "funnel", "--help").stdout
        self.assertIn("--window", shown)
        self.assertNotIn("--percentiles", shown)

    def test_read_takes_the_decimal_mark_too(self):
        self.append([event("cy", "purchase", "2026-03-01", total="1.019,99")])
        self.assertEqual(len(self.read("--stream", "cy", "--where", "data.total>1000", "--decimal-mark", ",")), 1)
        self.assertRegex(self.complaint("read", "--where", "data.total>1000"), "'1.019,99'.*--decimal-mark")

    def test_users_text_stays_text(self):
        self.append([event("=cmd()", "red\x1b[31m", "2026-03-01", total=-1)])
        table = self.todolog("stats", "--by", "stream", "--measure", "data.total", "--format", "csv").stdout
        self.assertIn("'=cmd(),1,-1,", table)
        self.assertNotIn("\x1b", self.todolog("stats").stdout + self.todolog("stats", "--by", "type").stdout)

    def test_mistakes_are_named(self):
        for words, hint in [
            (["--by", "data.totl"], "data.total"),
            (["--by", "mnth"], "month"),
            (["--measure", "total"], "data.total"),
            (["funel", "a", "b"], "funnel"),
            (["funnel", "signup"], "two or more"),
            (["--window", "1d"], "--window"),
            (["visits", "--by", "type"], "--by"),
            (["--by", "type", "--sort", "sum"], "--measure"),
            (["--top", "3"], "--by"),
            (["--measure", "data.total", "--percentiles", "101"], "0 to 100"),
            (["retention", "--alias", "data.total"], "--actor"),
            (["paths", "signup"], "--from"),
            (["actors", "--did", "signup", "--not", "purchse"], "did you mean purchase?"),
            (["funnel", "signup", "purchase", "--dropped", "3"], "no step 3"),
            (["--by", "type", "--change"], "one period"),
            (["--by", "week", "--change", "--top", "1"], "--top"),
            (["funnel", "signup[total>1]", "purchase"], "data.total"),
        ]:
            with self.subTest(words):
                self.assertIn(hint, self.complaint("stats", *words))


class Page(ShopTest):
    def render(self, *words):
        return self.todolog("stats", *words, "--html", "-").stdout

    def test_summary_draws_a_column_a_day_and_shows_markup_as_text(self):
        self.append([event("ann", HOSTILE, "2026-03-02T10:00:00Z")])
        dom = self.render()
        self.assertEqual(dom.count("<rect"), 5)
        self.assertIn(">&lt;/script&gt;&lt;img src=x", dom)
        self.assertIn("<title>Events</title>", dom)

    def test_groups_are_lines_over_time(self):
        dom = self.render("--by", "week,type", "--unique", "stream")
        self.assertIn("2026-03-02 · signup · 2", dom)
        self.assertEqual(dom.count('<path class="line"'), 4)
        self.assertIn("<h1>Users by week and type</h1>", dom)

    def test_each_other_question_has_a_chart(self):
        for words, drawn in [
            (["--by", "week", "--measure", "data.total", "--percentiles", "50,95"], "2026-03-16 · p95 · 0.2"),
            (["--measure", "data.total", "--unique", "stream"], "<b>0.1</b>total for each user"),
            (["--by", "week", "--change", "--until", "2026-03-18"], "2026-03-16 (partial) · 1"),
            (["actors", "--not", "purchase"], "<li>cy</li>"),
            (["funnel", "signup", "purchase", "--dropped", "1"], "Users who got to signup but not to purchase"),
            (["funnel", "signup", "purchase", "--by", "week"], "2026-03-02 · 2"),
            (["retention", "--by", "stream"], "+2 · bob · 100%"),
            (["visits"], "Visits by length"),
            (["paths"], "signup → purchase · 2"),
            (["fields"], "Events that have each field"),
        ]:
            with self.subTest(words):
                self.assertIn(drawn, self.render(*words))

    def test_funnel(self):
        self.assertIn("66.7% went on, 1 did not", self.render("funnel", "signup", "purchase"))

    def test_retention(self):
        self.assertIn("1 of 2, 2 weeks later", self.render("retention"))
