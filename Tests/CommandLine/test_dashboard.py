"""The dashboard command, and its page in headless Chromium."""

import itertools
import json
import os
import unittest

from browser import CHROMIUM, SCREENS, Browser
from test_stats import HOSTILE, ShopTest, event

QUESTIONS = f"""# The shop
Signups: --type signup --by week --change --until 2026-03-12
Users: --by day,type --unique stream
Revenue: for each customer: stats --measure data.total --unique stream  # as it was pasted
Funnel: funnel signup purchase --by week
Not yet: actors --did signup --not 'purchase[data.total>0]'
Back: retention --start signup --return purchase --period day
Paths: paths
Types: --by type
Fields: fields
{HOSTILE}:
"""


class DashboardTest(ShopTest):
    def make(self, questions=QUESTIONS, *words, status=0):
        self.page = self.folder / "shop.html"
        return self.todolog("dashboard", self.write("shop.txt", questions), "-o", self.page, *words, status=status)

    def cards(self):
        return self.page.read_text().split("<main>")[1]


class Command(DashboardTest):
    def test_it_says_what_it_was_made_from(self):
        self.todolog("prune", "--through", 1, "--yes")
        self.make("All: --by type")
        self.assertRegex(self.page.read_text(), r"Made on \d{4}-\d\d-\d\d at [\d:]{8} UTC, from positions 2 to 5\.")
        self.assertIn("Earlier events have been pruned", self.cards())
        self.assertNotIn("refresh", self.page.read_text())

    def test_a_file_as_people_save_it_gives_the_same_page(self):
        self.make()
        clean = self.cards()
        windows = QUESTIONS.replace("\n", " \r\n\r\n")
        for saved in (windows.encode("utf-8-sig"), windows.encode("utf-16"), QUESTIONS.strip()):
            self.make(saved)
            self.assertEqual(self.cards(), clean)

    def test_a_bad_line_is_named_and_leaves_the_last_page(self):
        self.make()
        good = self.page.read_text()
        for line, hint in [
            ("--by type", "Title:"),
            ("B: --bye type", "--by?"),
            ("B: --by data.totl", "data.total"),
            ("B: funnel signup purchse", "purchase?"),
            ("B: actors --not 'purchase", "never closed"),
            ("B: actors --did “signup”", "typographic"),
            ("B: —by type", "dash"),
            ("B --since 2026-03-02T10:00:00Z", "Title:"),
            ("B: --by type --store elsewhere", "--store"),
        ]:
            with self.subTest(line):
                said = self.make(f"A: --by type\n{line}\n", status=2).stderr
                self.assertIn("line 2", said)
                self.assertIn(hint, said)
                self.assertEqual(self.page.read_text(), good)
        self.assertIn("replace", self.complaint("dashboard", "shop.txt", "-o", "./shop.txt"))

    def test_no_shell_runs_a_line(self):
        self.make("A: --where type>$(touch) --stream `ran`;")
        self.assertIn("type&gt;$(touch)", self.cards())

    def test_the_page_keeps_its_permissions(self):
        self.make()
        self.page.chmod(0o640)
        self.make()
        self.assertEqual(self.page.stat().st_mode & 0o777, 0o640)

    def test_it_follows_appends_retractions_and_prunes(self):
        self.make("Buyers: actors --did purchase")
        follower = self.spawn("dashboard", "shop.txt", "-o", self.page, "--follow", "--json")

        def next_page():
            json.loads(follower.stdout.readline())
            return self.page.read_text()

        self.assertIn('http-equiv="refresh"', next_page())
        self.append([event("dee", "purchase", "2026-03-20T00:00:00Z")])
        self.assertIn("<li>dee</li>", next_page())
        self.todolog("retract", "--after", 5, "--through", 6, "--yes")
        while "<li>dee</li>" in next_page():
            pass
        self.todolog("prune", "--through", 3, "--yes")
        while "<li>ann</li>" in next_page():
            pass
        self.assertIn("<li>bob</li>", self.page.read_text())

    def test_a_question_that_an_erase_leaves_unanswerable_keeps_nothing_on_the_page(self):
        self.append([event("dee", "signup", "2026-03-20T00:00:00Z", email="dee@example.org")])
        self.make("Mail: --by data.email\nAll: --by type")
        follower = self.spawn("dashboard", "shop.txt", "-o", self.page, "--follow", "--json")
        follower.stdout.readline()
        self.todolog("erase", "--stream", "dee", "--yes")
        while "dee@example.org" in self.cards():
            self.assertTrue(follower.stdout.readline())
        self.assertIn("cannot be answered", self.cards())
        self.assertIn("purchase", self.cards())


@unittest.skipUnless(CHROMIUM or os.environ.get("CI"), "needs Chromium")
class Page(DashboardTest):
    def test_it_fits_a_phone_and_a_laptop_in_both_themes(self):
        self.append([event("x" * 300, HOSTILE, "2026-03-05T10:00:00Z"), event("x" * 300, "signup", "2026-01-05")])
        self.make()
        page = Browser()
        self.addCleanup(page.close)
        for width, theme in SCREENS:
            with self.subTest(width=width, theme=theme):
                page.resize(width, 800)
                page.open(self.page, theme)
                page.evaluate("document.querySelectorAll('details').forEach((node) => (node.open = true))")
                self.assertEqual((page.problems, page.requests), ([], [self.page.as_uri()]))
                self.assertEqual(page.overflowing("html, section, .bars, .cohorts, .paths, .names"), [])
                self.assertEqual(page.brightness("backgroundColor") > page.brightness("color"), theme == "light")
                self.assertEqual(page.texts("h2")[-1], HOSTILE)
                self.assertEqual(page.texts("img, script"), [])
                self.check_axes(page)
                partial = page.evaluate("getComputedStyle(document.querySelector('rect.partial')).fillOpacity")
                self.assertLess(float(partial), 0.5)

    def check_axes(self, page):
        """Dates rise from left to right, and no label covers another."""
        box = "({ text: node.textContent, ...node.getBoundingClientRect().toJSON() })"
        axes = page.evaluate(
            f"[...document.querySelectorAll('.axis')].map((axis) => [...axis.children].map((node) => {box}))"
        )
        self.assertGreater(len(axes), 3)
        for axis in axes:
            shown = [label for label in axis if label["width"]]
            for earlier, later in itertools.pairwise(shown):
                self.assertLess(earlier["right"], later["left"])
                self.assertLess((len(earlier["text"]), earlier["text"]), (len(later["text"]), later["text"]))
