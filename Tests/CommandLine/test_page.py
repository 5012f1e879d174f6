"""The time-travel page, in headless Chromium."""

import os
import unittest

from browser import CHROMIUM, SCREENS, SHIFT, Browser
from support import CommandTest, jsonl, parse_jsonl
from test_replay import toggle, write


@unittest.skipUnless(CHROMIUM or os.environ.get("CI"), "needs Chromium")
class Page(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        self.assertEqual(self.browser.problems, [])

    def show(self, *words, stdin="", status=0, theme="light"):
        self.todolog("replay", *words, "--html", "page.html", stdin=stdin, status=status)
        self.browser.open(self.folder / "page.html", theme)
        return self.browser

    def errands(self):
        self.append([write("a", title="Milk"), write("b", title="Café"), toggle("a"), write("b", title="Tea")])

    def test_it_loads_nothing_and_shows_text_as_text(self):
        title = "</script><!--<b id=mine>bold</b> {{script}}"
        self.append([write("__proto__", title=title), {"type": "<i>", "data": {"n": 12345678901234567890123}}])
        page = self.show()
        self.assertEqual(page.requests, [(self.folder / "page.html").resolve().as_uri()])
        self.assertIn(title, page.text("#state"))
        page.press("End")
        self.assertIn("12345678901234567890123", page.text("#json"))
        self.assertEqual(page.texts("b, i"), [])

    def test_keys_move_and_the_state_follows_both_ways(self):
        self.errands()
        page = self.show()
        page.press("ArrowRight")
        self.assertEqual(page.text("#position"), "#2")
        page.press("End")
        self.assertEqual(page.text(".entry.changed .headline del"), "Café")
        page.press("ArrowLeft", "ArrowLeft", modifiers=SHIFT)
        self.assertEqual(page.text("#position"), "#7")
        self.assertIn("completedAt", page.text(".fields .changed"))
        self.assertNotIn("Tea", page.text("#state"))
        page.press("Home")
        self.assertEqual(page.texts(".headline > :first-child"), ["Milknew"])

    def test_the_diagram_has_a_lane_for_each_server_and_an_arrow_for_each_event(self):
        self.errands()
        page = self.show()
        page.click("#scrubber", across=0.5)
        self.assertEqual(page.texts(".lane title"), ["Outside", "ModelServer", "ViewModelServer", "Counters"])
        self.assertEqual(page.texts(".message text"), [event["type"] for event in self.read()[6:10]])
        page.click(".message:last-child")
        self.assertEqual(page.text("#position"), "#10")

    def test_search_and_the_type_filter_narrow_the_list(self):
        self.errands()
        page = self.show()
        page.press("/")
        page.type("CAFÉ")
        self.assertEqual(page.texts(".row .number"), ["4", "5", "6"])
        page.evaluate("(type.value = 'ResponseTodo', type.dispatchEvent(new Event('change')))")
        self.assertEqual((page.texts(".row .number"), page.text("#position")), (["5"], "#5"))

    def test_playing_runs_to_the_end_and_stops(self):
        self.errands()
        page = self.show()
        page.evaluate("speed.value = 2000")
        page.press(" ")
        while page.evaluate("play.ariaPressed") == "true":
            pass
        self.assertEqual(page.text("#position"), "#13")

    def test_it_opens_at_the_divergence_and_still_shows_what_followed(self):
        self.errands()
        events = parse_jsonl(self.todolog("export", "-o", "-").stdout)
        events[6]["data"]["title"] = "Other"
        page = self.show("-", stdin=jsonl(events), status=1)
        self.assertEqual((page.text("#position"), page.text("#json mark")), ("#6", '"Other"'))
        self.assertIn("Café", page.text(".side.replayed"))
        page.press("End")
        self.assertIn("Tea", page.text("#state"))
        page.click("#verdict")
        self.assertEqual(page.text("#position"), "#6")

    def test_the_theme_follows_the_system_until_it_is_switched(self):
        self.errands()
        background = "getComputedStyle(document.body).backgroundColor"
        light = self.show().evaluate(background)
        page = self.show(theme="dark")
        self.assertNotEqual(page.evaluate(background), light)
        page.press("t")
        self.assertEqual(page.evaluate(background), light)

    def test_it_fits_a_phone_and_a_laptop_in_both_themes(self):
        self.errands()
        self.addCleanup(self.browser.resize, 1440, 860)
        for width, theme in SCREENS:
            with self.subTest(width=width, theme=theme):
                self.browser.resize(width, 800)
                page = self.show(theme=theme)
                self.assertEqual(page.overflowing("html, header, #totals, .panel, #diagram"), [])
                self.assertLess(page.evaluate("document.querySelector('header').offsetHeight"), 70)
                self.assertEqual(page.brightness("backgroundColor") > page.brightness("color"), theme == "light")

    def test_an_empty_session_claims_nothing(self):
        del self.env["TODOLOG_STORE"]
        self.assertEqual(self.show().text("#verdict"), "Nothing was compared")

    def test_fifty_thousand_events_need_no_more_elements_than_a_few(self):
        page = self.show("-", stdin=jsonl(write(f"t{n}", title=f"Todo {n}") for n in range(16_667)))
        page.press("End")
        self.assertEqual(page.text("#position"), "#50001")
        self.assertIn("Todo 16666", page.text(".entry.changed"))
        self.assertLess(page.evaluate("document.querySelectorAll('*').length"), 2000)
