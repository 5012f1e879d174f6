"""The samples of the guides that need a server."""

import tempfile
import unittest
from pathlib import Path

from check_pages import SCRATCH, Library, build, check_output
from identities import credentials, operator_config
from postgres import postgres
from servers import Servers
from shell import check_samples
from snippets import parse
from support import ROOT


class GuideTests(unittest.TestCase):
    def test_the_samples_for_postgres_run(self):
        addresses = {"postgres://events@db.example/shop": self.enterContext(postgres()).database}
        for page in ("cluster.md", "offline.md"):
            self.assertGreater(check_samples(ROOT / "docs" / page, addresses), 0)

    def test_the_samples_for_jetstream_run(self):
        addresses = {"a:4222,b:4222,c:4222": self.enterContext(Servers(3)).hosts}
        self.assertGreater(check_samples(ROOT / "docs/jetstream.md", addresses), 0)

    def test_their_swift_programs_run(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        config, account = operator_config(folder)
        real = {
            "postgres://events@db.example/shop": self.enterContext(postgres()).database,
            "tls://a,b,c/orders": self.enterContext(Servers(1, config)).address("orders"),
            "/etc/orders/nats.creds": str(credentials(folder, account)[0]),
        }
        programs = {}
        for name in ("cluster", "jetstream"):
            page = ROOT / f"docs/{name}.md"
            text = page.read_text()
            for shown, address in real.items():
                text = text.replace(shown, address)
            programs |= {f"{name}_{number}": program for number, program in enumerate(parse(page, text).programs)}
        app = SCRATCH / "cluster-app"
        build(programs, Library(), app, traits=["JetStream"])
        self.assertGreaterEqual(len(programs), 2)
        for name, program in programs.items():
            check_output(app / ".build/debug" / name, program)
