"""The forward command, against a collector on the loopback interface."""

import importlib.util
import json
import shutil
import ssl
import subprocess
import threading
import unittest

from collector import HANG_UP, STALL, Collector
from support import TIMEOUT_SECONDS, CommandTest


class Forward(CommandTest):
    def setUp(self):
        super().setUp()
        self.env["no_proxy"] = "127.0.0.1"
        self.collector = self.enterContext(Collector())
        self.url = f"http://127.0.0.1:{self.collector.server_port}/"
        self.append({"type": "t", "stream": "a b", "data": {"n": n, "email": "private"}} for n in range(30))

    def serve(self, *script):
        self.collector.script = list(script)
        threading.Thread(target=self.collector.serve_forever, args=[0.02], daemon=True).start()
        self.addCleanup(self.collector.shutdown)
        self.addCleanup(self.collector.released.set)

    def next_request(self):
        return self.collector.requests.get(timeout=TIMEOUT_SECONDS)

    def assert_received(self, numbers):
        self.assertEqual([event["data"]["n"] for event in self.collector.received], list(numbers))

    def test_outages_lose_and_repeat_nothing(self):
        self.serve(503, 200, 429, 200, HANG_UP, 200)
        self.assertEqual(self.answer("forward", self.url, "--batch", 8), {"forwarded": 30, "position": 30})
        self.assertEqual(self.answer("forward", self.url)["forwarded"], 0)
        self.assert_received(range(30))

    def test_a_field_that_no_event_has_gets_a_warning(self):
        self.serve()
        said = self.todolog("forward", self.url, "--where", "data.emial!=private", "--only", "data.total").stderr
        self.assertIn("has data.emial; did you mean data.email?", said)
        self.assertIn("has data.total", said)

    def test_single_events_go_with_the_given_headers(self):
        self.serve(403)
        words = ("forward", self.url, "--single", "--header", "X-Key: 7")
        self.assertIn("no such project", self.complaint(*words, status=5))
        self.todolog(*words)
        self.assert_received(range(30))
        headers, body = self.next_request()
        self.assertEqual((headers["X-Key"], json.loads(body)["data"]["n"]), ("7", 0))
        self.assertIn("application/cloudevents+json", headers["Content-Type"])

    def test_what_is_erased_meanwhile_is_not_sent(self):
        self.serve(STALL)
        forwarding = self.spawn("forward", self.url, "--batch", 10)
        self.next_request()
        self.todolog("erase", "--stream", "a b", "--field", "data.email", "--yes")
        self.collector.released.set()
        self.assertEqual(forwarding.wait(TIMEOUT_SECONDS), 0)
        self.assertEqual(
            [event["data"] for event in self.collector.received], [{"n": n, "email": None} for n in range(30)]
        )

    def test_a_batch_that_is_too_large_is_halved(self):
        self.collector.limit = 4
        self.serve()
        self.todolog("forward", self.url, "--retries", 0)
        self.assert_received(range(30))

    def test_giving_up_keeps_the_cursor(self):
        self.serve(200, STALL, 307, 401, 504)
        for cause in ("Timeout", "redirect", "401", "86400 seconds"):
            retries = 0 if cause == "Timeout" else 5
            words = ("--batch", 10, "--timeout", "2s", "--retries", retries)
            self.assertRegex(self.complaint("forward", self.url, *words, status=5), f"position 11: .*{cause}")
        self.todolog("forward", self.url)
        self.assert_received(range(30))

    def test_a_kill_in_mid_batch_sends_that_batch_again(self):
        self.serve(200, STALL)
        process = self.spawn("forward", self.url, "--batch", 10)
        self.next_request()
        self.next_request()
        process.kill()
        process.wait()
        self.todolog("forward", self.url)
        self.assert_received(range(30))

    def test_follow_sends_later_commits(self):
        self.serve()
        self.spawn("forward", self.url, "--follow")
        self.next_request()
        self.append([{"type": "t", "data": {"n": 30}}])
        self.next_request()
        self.assert_received(range(31))

    def test_each_url_has_a_cursor_that_remembers_its_filters(self):
        self.serve()
        self.todolog("forward", self.url, "--where", "data.n>=28")
        self.assertIn('where("data.n>=28")', self.complaint("forward", self.url))
        self.todolog("forward", self.url + "other", "--through", 2)
        self.assert_received([28, 29, 0, 1])

    def test_only_the_named_fields_leave(self):
        self.serve()
        self.todolog("forward", self.url, "--only", "data.n")
        self.assertNotIn(b"private", self.next_request()[1])
        self.assert_received(range(30))

    def test_the_token_is_sent_and_never_shown(self):
        self.serve(403)
        self.env["TODOLOG_FORWARD_TOKEN"] = "sesame"
        self.assertNotIn("sesame", self.complaint("forward", self.url + "?key=sesame", status=5))
        self.assertEqual(self.next_request()[0]["Authorization"], "Bearer sesame")
        self.env["TODOLOG_FORWARD_TOKEN"] = "sesame\r\nX-Other: 1"
        self.assertNotIn("sesame", self.complaint("forward", self.url))

    def test_only_http_and_https_are_spoken(self):
        self.assertIn("https://", self.complaint("forward", (self.folder / "out").as_uri()))

    @unittest.skipUnless(shutil.which("openssl"), "needs openssl")
    def test_certificates_are_checked(self):
        key, certificate = self.folder / "key.pem", self.folder / "certificate.pem"
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.collector.socket = context.wrap_socket(self.collector.socket, server_side=True)
        self.serve()
        url = self.url.replace("http", "https")
        self.assertIn("certificate", self.complaint("forward", url, status=5))
        self.env["SSL_CERT_FILE"] = str(certificate)
        self.todolog("forward", url)
        self.assert_received(range(30))

    @unittest.skipUnless(importlib.util.find_spec("cloudevents"), "needs the CloudEvents SDK")
    def test_the_cloudevents_sdk_reads_what_was_sent(self):
        self.serve()
        self.todolog("forward", self.url)
        headers, body = self.next_request()
        self.assertEqual(headers.get_content_type(), "application/cloudevents-batch+json")
        json_format = importlib.import_module("cloudevents.core.formats.json").JSONFormat()
        events = [json_format.read(None, json.dumps(event)) for event in json.loads(body)]
        self.assertEqual([event.get_id() for event in events], [event["id"] for event in self.read()])
        self.assertEqual((events[7].get_source(), events[7].get_data()["n"]), ("a%20b", 7))
