"""Logins, TLS and clusters of other sizes."""

import json
import socket

from identities import Key, certificate, credentials, operator_config
from servers import CURRENT, HOST, OLD, Servers, reserved_port, wait_until
from support import CommandTest


class ConnectingTests(CommandTest):
    def append_to(self, address, status=0):
        done = self.todolog("append", "--type", "t", "--data", "{}", "--cluster", address, status=status)
        return done.stdout + done.stderr

    def test_a_lone_server_holds_one_replica_and_two_hold_two(self):
        for count in (1, 2):
            with self.subTest(count), Servers(count) as servers:
                self.env["TODOLOG_STORE"] = str(self.folder / f"cache{count}")
                self.append_to(servers.address("small"))
                self.assertEqual(servers.info("small")["config"]["num_replicas"], count)

    def test_a_lone_leaf_node_holds_one_replica(self):
        # Its hub is away, as for a device in the field.
        hub = self.enterContext(reserved_port())
        config = f'leafnodes {{ remotes: [{{ url: "nats://{HOST}:{hub}" }}] }}'
        for number, program in enumerate((CURRENT, OLD)):
            with self.subTest(program), Servers(1, config, program) as servers:
                self.env["TODOLOG_STORE"] = str(self.folder / f"cache{number}")
                for _ in range(2):
                    self.append_to(servers.address("leaf"))
                self.assertEqual(len(self.read("--store", f"other{number}", "--cluster", servers.address("leaf"))), 2)

    def test_an_old_server_is_refused_unless_the_address_accepts_it(self):
        with Servers(1, program=OLD) as servers:
            accepting = servers.address("x")
            self.assertRegex(self.append_to(accepting.partition("?")[0], status=2), "older than 2.12.*old-servers")
            self.assertEqual(servers.info("x")["state"]["messages"], 0)
            self.assertNotIn("2.12", self.append_to(accepting))

    def test_a_replica_that_is_not_current_gets_one_warning(self):
        servers = self.enterContext(Servers(3))
        self.env["TODOLOG_CLUSTER"] = servers.address("x")
        self.append([{"type": "t"}])
        leader = servers.settled_leader("x")
        self.assertEqual(self.todolog("read").stderr, "")
        absent = next(node for node in servers.nodes if node is not leader)
        absent.kill()
        wait_until(lambda: f"on {absent.name} is not current" in self.todolog("read").stderr, "the warning")
        said = self.todolog("append", "--batch", 1, stdin='{"type":"t"}\n' * 3).stderr
        self.assertEqual(said.count("is not current"), 1, said)

    def test_a_cluster_with_a_node_down_gets_no_stream_with_fewer_replicas(self):
        # A newer server counts the absent node in, and the stream gets its three replicas.
        servers = self.enterContext(Servers(3, program=OLD))
        servers.nodes[2].shut_down()
        wait_until(servers.lacks_nodes, "the others to miss the node")
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "3s"
        self.assertIn("three nodes", self.append_to(servers.address("early"), status=5))
        self.assertEqual(servers.info("early"), {})
        self.assertFalse(self.store.exists())

    def test_a_cluster_that_has_not_yet_missed_a_node_gets_three_replicas_or_no_stream(self):
        servers = self.enterContext(Servers(3))
        servers.nodes[2].kill()
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "3s"
        writer = self.spawn("append", "--cluster", servers.address("early"))
        _, complaint = writer.communicate(b'{"type":"t"}\n')
        # Which of the two it is depends on whether the other nodes elect a leader in time.
        self.assertIn(writer.returncode, (0, 5), complaint)
        allowed = (3,) if writer.returncode == 0 else (3, None)
        self.assertIn(servers.info("early").get("config", {}).get("num_replicas"), allowed)

    def test_a_node_that_freezes_after_its_greeting_does_not_hold_an_append_for_ever(self):
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "1s"
        listener = self.enterContext(socket.create_server((HOST, 0)))
        listener.settimeout(60)
        writer = self.spawn("append", "--type", "t", "--cluster", f"nats://{HOST}:{listener.getsockname()[1]}/x")
        with listener.accept()[0] as link:
            link.sendall(b'INFO {"server_id":"frozen","proto":1,"headers":true,"max_payload":1048576}\r\n')
            _, complaint = writer.communicate(timeout=60)
        self.assertEqual(writer.returncode, 5)
        self.assertIn(b"is unavailable", complaint)

    def test_passwords_and_tokens_work_and_are_never_printed(self):
        logins = {"ann:se%2Csame": 'user: ann, password: "se,same"', "sesame": "token: sesame"}
        for number, (login, config) in enumerate(logins.items()):
            with self.subTest(config), Servers(1, f"authorization {{ {config} }}") as servers:
                self.env["TODOLOG_STORE"] = str(self.folder / f"cache{number}")
                refusal = self.append_to(f"nats://{login}2@{servers.hosts}/x", status=5)
                self.assertIn("Authorization Violation", refusal)
                self.assertNotIn("same", refusal + self.append_to(f"nats://{login}@{servers.hosts}/x"))

    def test_the_documented_permissions_are_enough(self):
        publish = ["todolog.x.*", *(f"$JS.API.STREAM.{verb}.x" for verb in ("INFO", "CREATE", "MSG.GET"))]
        permissions = {"publish": publish, "subscribe": ["todolog.x.notices", "_INBOX.>"]}
        users = json.dumps([{"user": "ann", "password": "sesame", "permissions": permissions}])
        address = f"nats://ann:sesame@{self.enterContext(Servers(1, f'authorization {{ users: {users} }}')).hosts}/x"
        self.append([{"type": "t"}] * 3, "--batch", 1, "--cluster", address)
        self.assertEqual(len(self.read("--store", "other", "--cluster", address)), 3)

    def test_a_missing_permission_is_named(self):
        user = '{ user: ann, password: sesame, permissions: { publish: { deny: "todolog.>" } } }'
        servers = self.enterContext(Servers(1, f"authorization {{ users: [{user}] }}"))
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "1s"
        self.assertIn("Permissions Violation", self.append_to(f"nats://ann:sesame@{servers.hosts}/x", status=5))

    def test_a_credentials_file_works_and_is_never_printed(self):
        config, account = operator_config(self.folder)
        address = self.enterContext(Servers(1, config)).address("x")
        for issuer, status in ((Key(self.folder, "A"), 5), (account, 0)):
            file, secret = credentials(self.folder, issuer)
            self.env["TODOLOG_CLUSTER_CREDS"] = str(file)
            self.assertNotIn(secret, self.append_to(address, status))
        self.env["TODOLOG_CLUSTER_CREDS"] = "absent.creds"
        self.assertIn("absent.creds", self.append_to(address, status=2))

    def tls_server(self, valid_for, extra=""):
        self.authority = certificate(self.folder, "authority")
        pem = certificate(self.folder, "server", issuer="authority", valid_for=valid_for)
        files = f'cert_file: "{pem}", key_file: "{pem.with_suffix(".key")}", ca_file: "{self.authority}"'
        return self.enterContext(Servers(1, f"tls {{ {files}, timeout: 30 {extra} }}"))

    def test_tls_checks_both_sides(self):
        address = f"tls://{self.tls_server('IP:127.0.0.1', ', verify: true').hosts}/x"
        self.env["TODOLOG_CLUSTER_TIMEOUT"] = "2s"
        self.assertIn("certificate", self.append_to(address, status=5))
        self.env["TODOLOG_CLUSTER_CA"] = str(self.authority)
        self.append_to(address, status=5)
        pem = certificate(self.folder, "client", issuer="authority")
        self.env |= {"TODOLOG_CLUSTER_CERT": str(pem), "TODOLOG_CLUSTER_KEY": str(pem.with_suffix(".key"))}
        del self.env["TODOLOG_CLUSTER_TIMEOUT"]
        self.append_to(address)

    def test_tls_refuses_a_certificate_for_another_host(self):
        hosts = self.tls_server("DNS:elsewhere.invalid").hosts
        self.env["TODOLOG_CLUSTER_CA"] = str(self.authority)
        self.assertIn("mismatch", self.append_to(f"tls://{hosts}/x", status=5))

    def test_tls_never_falls_back_to_plain_text(self):
        servers = self.enterContext(Servers(1))
        self.append_to(f"tls://{servers.hosts}/x", status=5)
        self.assertEqual(servers.info("x"), {})
