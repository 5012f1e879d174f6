"""What machines see of one another through a healthy PostgreSQL, and how they reach it."""

import json
import subprocess

from library import check_library, check_moving_in
from postgres import hand_over, pooler, postgres
from servers import HOST, wait_until
from support import CommandTest, jsonl


class PostgresLibraryTests(CommandTest):
    def test_the_library_behaves_as_on_one_machine(self):
        # These defaults must not matter.
        server = self.enterContext(postgres(synchronous_commit="off", default_transaction_isolation="serializable"))
        suites = check_library(server.database)
        self.assertGreater(int(server.ask("SELECT count(DISTINCT log) FROM todolog_messages")), suites)

    def test_several_machines_make_the_tables_at_once(self):
        server = self.enterContext(postgres())
        claim = ("append", "--cluster", server.address("first"), "--type", "t", "--expect-version", 0)
        for attempt in range(10):
            machines = [self.spawn(*claim, "--store", f"{attempt}-{number}") for number in range(6)]
            self.assertEqual(sorted(machine.wait() for machine in machines), [0] + [3] * 5)
            server.ask("DROP TABLE todolog_messages, todolog_notes, todolog_leases")

    def test_it_does_so_through_a_pooler(self):
        server = self.enterContext(postgres())
        with pooler(server) as database:
            self.assertGreater(check_library(database), 0)


class PostgresSharingTests(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(postgres())

    def setUp(self):
        super().setUp()
        self.name = self.id().rsplit(".", 1)[1]
        self.env["TODOLOG_CLUSTER"] = self.server.address(self.name)

    def test_each_removal_reaches_the_server_and_every_machine(self):
        texts = ["pruned-QZJX", "erased-WKVY", "retracted-PMGB", "kept-HDLF"]
        self.append(({"type": "t", "stream": text[:4], "data": text} for text in texts), "--batch", 1)
        self.assertEqual(len(self.read("--store", "sleeper")), 4)
        self.todolog("erase", "--stream", "eras", "--yes", "--store", "second")
        self.todolog("retract", "--after", 2, "--through", 3, "--yes", "--store", "third")
        self.todolog("prune", "--through", 1, "--yes")
        for machine in (self.store, "sleeper", "second", "third", "new"):
            self.assertEqual([event["data"] for event in self.read("--store", machine)], [None, texts[3]])
            self.assertTrue(self.answer("verify", "--store", machine)["ok"])
        files = b"".join(path.read_bytes() for path in self.folder.rglob("*") if path.is_file())
        for stored in (files, self.server.messages()):
            self.assertEqual([text.encode() in stored for text in texts], [False, False, False, True])

    def test_a_cursor_goes_on_from_another_machine_and_holds_its_prunes_back(self):
        self.append([{"type": "t"}] * 2)
        self.assertEqual(len(self.read("--consumer", "mailer")), 2)
        self.append([{"type": "t"}] * 2)
        self.assertIn("mailer", self.complaint("prune", "--through", 4, "--yes", "--store", "other", status=3))
        self.assertEqual([event["position"] for event in self.read("--consumer", "mailer", "--store", "other")], [3, 4])
        self.assertEqual(self.read("--consumer", "mailer"), [])
        del self.env["TODOLOG_CLUSTER"]
        self.assertIn("Name its cluster", self.complaint("read", "--consumer", "mailer", status=5))

    def test_a_consumer_has_one_reader_among_all_machines_until_that_dies(self):
        self.append([{"type": "t"}])
        reader = self.spawn("read", "--follow", "--consumer", "mailer")
        reader.stdout.readline()
        self.assertIn("another machine", self.complaint("read", "--consumer", "mailer", "--store", "other", status=3))
        reader.kill()
        wait_until(lambda: self.spawn("read", "--consumer", "mailer", "--store", "other").wait() == 0, "the lease")

    def test_a_follower_hears_another_machine(self):
        follower = self.spawn("read", "--follow", "--store", "other")
        for position in (1, 2, 3):
            self.append([{"type": "t"}])
            self.assertEqual(json.loads(follower.stdout.readline())["position"], position)
        listeners = "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'LISTEN %a_follower_hears%'"
        wait_until(lambda: self.server.ask(listeners), "the follower to listen")

    def test_with_a_key_the_server_reads_neither_events_nor_cursors(self):
        self.todolog("keygen", "key")
        self.env["TODOLOG_KEY_FILE"] = "key"
        self.append([{"type": "t", "stream": "hidden-stream", "data": "hidden-text"}] * 2)
        self.read("--consumer", "hidden-reader")
        self.todolog("prune", "--through", 1, "--yes")
        self.assertEqual(self.read("--consumer", "hidden-reader", "--store", "new"), [])
        self.assertEqual(self.read("--store", "new")[0]["data"], "hidden-text")
        notes = self.server.ask("SELECT name, encode(note, 'escape') FROM todolog_notes")
        self.assertNotIn(b"hidden", self.server.messages() + notes.encode())

    def test_a_local_store_moves_in(self):
        check_moving_in(self)

    def test_a_cache_puts_back_what_the_server_has_lost(self):
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "1s"
        self.append(({"type": "t", "data": n} for n in range(5)), "--batch", 1)
        self.server.ask(f"DELETE FROM todolog_messages WHERE log = '{self.name}' AND sequence > 3")
        self.assertIn("repair", self.complaint("append", stdin='{"type":"t"}', status=5))
        self.assertIn("has put 3 back", self.todolog("repair").stderr)
        self.assertEqual(self.read("--store", "new"), self.read())


class PostgresConnectingTests(CommandTest):
    def setUp(self):
        super().setUp()
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "1s"

    def append_to(self, address, status=0):
        said = self.todolog("append", "--cluster", address, stdin=jsonl([{"type": "t"}]), status=status).stderr
        self.assertNotIn("sesame", said)
        return said

    def test_a_server_that_could_lose_events_is_refused(self):
        server = self.enterContext(postgres())
        self.append_to(server.address("x"))
        server.ask("ALTER TABLE todolog_messages SET UNLOGGED")
        self.assertIn("unlogged", self.append_to(server.address("x"), status=2))
        server.ask("ALTER TABLE todolog_messages SET LOGGED")

        writer = self.spawn("append", "--json", "--batch", 1, "--cluster", server.address("x"))
        writer.stdin.write(b'{"type":"t"}\n')
        writer.stdout.readline()
        server.ask("ALTER SYSTEM SET fsync = off")
        server.ask("SELECT pg_reload_conf()")
        wait_until(lambda: server.ask("SHOW fsync") == "off", "the setting")
        self.assertIn(b"fsync off", writer.communicate(b'{"type":"t"}\n')[1])
        self.assertIn("fsync off", self.append_to(server.address("x"), status=2))
        self.assertEqual(server.ask("SELECT count(*) FROM todolog_messages"), "3")

    def test_a_standby_is_refused_and_the_primary_is_found(self):
        primary = self.enterContext(postgres())
        standby = self.enterContext(postgres(following=primary))
        self.assertIn("read-only", self.append_to(standby.address("x"), status=5))
        self.append_to(f"postgres://events@{HOST}:{standby.port},{HOST}:{primary.port}/postgres?log=x")

    def test_passwords_their_file_rights_and_tls(self):
        server = self.enterContext(postgres())
        key, certificate = server.data / "server.key", server.data / "server.crt"
        request = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-keyout", key, "-out", certificate]
        subprocess.run([*request, "-subj", f"/CN={HOST}"], capture_output=True, check=True)
        hand_over(key)
        server.ask("CREATE USER app PASSWORD 'open/sesame'")
        (server.data / "pg_hba.conf").write_text("host all events all trust\nhostssl all app all scram-sha-256\n")
        server.stop()
        server.settings["ssl"] = "on"
        server.start()

        place = f"{HOST}:{server.port}/postgres?log=x&sslmode=verify-full&sslrootcert={certificate}"
        self.assertIn("authentication failed", self.append_to(f"postgres://app:sesame@{place}", status=5))
        self.assertIn("%2F", self.append_to(f"postgres://app:open/sesame@{place}", status=2))
        self.assertIn("permission denied", self.append_to(f"postgres://app:open%2Fsesame@{place}", status=2))
        server.ask("GRANT CREATE ON SCHEMA public TO app")
        self.append_to(f"postgres://app:open%2Fsesame@{place}")
        self.write(".pgpass", "*:*:*:app:open/sesame\n").chmod(0o600)
        self.append_to(f"postgres://app@{place}")
        self.assertIn("pg_hba.conf", self.append_to(f"postgres://app@{place}&sslmode=disable", status=5))
        server.stop()
        self.assertIn("Nothing was written", self.append_to(f"postgres://app:sesame@{place}", status=5))
