"""The shell samples of the guides that need a server."""

import unittest

from postgres import postgres
from servers import Servers
from shell import check_samples
from support import ROOT


class GuideTests(unittest.TestCase):
    def test_the_samples_for_postgres_run(self):
        addresses = {"postgres://events@db.example/shop": self.enterContext(postgres()).database}
        for page in ("cluster.md", "offline.md"):
            self.assertGreater(check_samples(ROOT / "docs" / page, addresses), 0)

    def test_the_samples_for_jetstream_run(self):
        addresses = {"a:4222,b:4222,c:4222": self.enterContext(Servers(3)).hosts}
        self.assertGreater(check_samples(ROOT / "docs/jetstream.md", addresses), 0)
