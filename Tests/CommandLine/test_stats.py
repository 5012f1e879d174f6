"""The stats command: its answers as JSON, text, CSV and a page."""

import csv
import re
import shutil
import subprocess
import unittest

from support import TIMEOUT_SECONDS, CommandTest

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
        self.assertEqual(row, {"key": ["2026-03"], **figures})

    def test_funnel_for_people(self):
        text = self.todolog("stats", "funnel", "signup", "purchase", "--window", "7d").stdout
        self.assertRegex(text, r"purchase +1 +33\.3% +33\.3% +2d")

    def test_a_mistyped_step_is_pointed_out(self):
        self.assertIn("did you mean purchase?", self.todolog("stats", "funnel", "signup", "purchse").stderr)

    def test_retention_csv_leaves_the_future_blank(self):
        rows = list(csv.reader(self.todolog("stats", "retention", "--format", "csv").stdout.splitlines()))
        self.assertEqual(rows[1:], [["2026-03-02", "2", "2", "0", "1"], ["2026-03-09", "1", "1", "0", ""]])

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
            (["retention", "--by", "type"], "--by"),
        ]:
            with self.subTest(words):
                self.assertIn(hint, self.complaint("stats", *words))


@unittest.skipUnless(shutil.which("chromium"), "needs Chromium")
class Page(ShopTest):
    def render(self, *words):
        """The page's body once its script has run."""
        page = self.folder / "page.html"
        self.todolog("stats", *words, "--html", page)
        browser = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={self.folder / 'browser'}"]
        dom = subprocess.check_output(
            [*browser, "--dump-dom", page.as_uri()], stderr=subprocess.DEVNULL, text=True, timeout=TIMEOUT_SECONDS
        )
        return re.sub(r"<(script|style)\b.*?</\1>", "", dom, flags=re.DOTALL)

    def test_summary_draws_a_column_a_day_and_shows_markup_as_text(self):
        self.append([event("ann", HOSTILE, "2026-03-02T10:00:00Z")])
        dom = self.render()
        self.assertEqual(dom.count("<rect"), 5)
        self.assertIn(">&lt;/script&gt;&lt;img src=x", dom)
        self.assertIn("<title>Events</title>", dom)

    def test_groups_stack_over_time(self):
        self.assertIn("2026-03-02 · signup · 2", self.render("--by", "week,type"))

    def test_funnel(self):
        self.assertIn("66.7% went on, 1 did not", self.render("funnel", "signup", "purchase"))

    def test_retention(self):
        self.assertIn("1 of 2, 2 weeks later", self.render("retention"))
