"""The recipes in docs/input.md, each on a small file in the shape that its service documents."""

import gzip
import json
import re
import shlex

from support import ROOT, CommandTest, jsonl

RECIPE = re.compile(r"^\| ([A-Za-z]+).* \| `todolog (append .*)` \|$", re.MULTILINE)
RECIPES = dict(RECIPE.findall((ROOT / "docs/input.md").read_text()))
TEN = "2026-03-01T10:00:00Z"


class Exports(CommandTest):
    def load(self, service, name, text):
        """Runs the recipe twice, and returns each event's type, stream, time and id."""
        (self.folder / name).parent.mkdir(exist_ok=True)
        self.write(name, gzip.compress(text.encode()) if name.endswith(".gz") else text)
        words = [next(self.folder.glob(word)) if "*" in word else word for word in shlex.split(RECIPES[service])]
        self.todolog(*words, "--strict")
        self.assertEqual(self.answer(*words, "--strict")["appended"], 0)
        return [(event["type"], event["stream"], event["time"], event["id"]) for event in self.read()]

    def test_segment(self):
        common = {"anonymousId": "a1", "timestamp": "2026-03-01T10:00:00.000Z", "context": {"locale": "de"}}
        rows = [
            {"type": "page", "name": "Home", "userId": None, "messageId": "m1", **common},
            {"type": "track", "event": "Paid", "userId": "u1", "messageId": "m2", "properties": {"n": 1}, **common},
        ]
        found = self.load("Segment", "1772359200000.gz", jsonl(rows))
        self.assertEqual(found, [("page", "a1", TEN, "m1"), ("Paid", "u1", TEN, "m2")])

    def test_posthog(self):
        common = {"event": "$pageview", "distinct_id": "u1", "timestamp": "2026-03-01T10:00:00+00:00"}
        rows = [{"uuid": "e1", "properties": {"$os": "Linux"}, **common}]
        rows.append({"uuid": "e2", "properties": '{"$os": "Linux"}', **common})
        found = self.load("PostHog", "hour.jsonl.gz", jsonl(rows))
        self.assertEqual(found, [("$pageview", "u1", TEN, "e1"), ("$pageview", "u1", TEN, "e2")])
        self.assertEqual(len(self.read("--where", "data.properties.$os=Linux")), 2)

    def test_mixpanel(self):
        rows = [
            {"event": "Signed Up", "properties": {"time": time, "distinct_id": "u1", "$insert_id": "i"}}
            for time in (1772359200, 1772359200000)
        ]
        found = self.load("Mixpanel", "export.jsonl", jsonl(rows))
        self.assertEqual(found, [("Signed Up", "u1", TEN, f"Signed Up i {row['properties']['time']}") for row in rows])

    def test_amplitude(self):
        row = {"event_type": "play", "amplitude_id": 91234567890, "user_id": None, "uuid": "e1", "data": {}}
        row |= {"event_time": "2026-03-01 10:00:00.000000", "event_properties": {"song": "one"}}
        found = self.load("Amplitude", "100/100_2026-03-01_10#0.json.gz", jsonl([row]))
        self.assertEqual(found, [("play", "91234567890", TEN, "e1")])
        self.assertEqual(len(self.read("--where", "data.event_properties.song=one")), 1)

    def test_cloudtrail(self):
        user = "arn:aws:iam::111122223333:user/ops"
        common = {"eventTime": TEN, "eventSource": "s3.amazonaws.com", "eventName": "GetObject"}
        rows = [
            {"eventID": "e1", "userIdentity": {"type": "IAMUser", "arn": user}, **common},
            {"eventID": "e2", "userIdentity": {"type": "AWSService"}, **common},
        ]
        found = self.load("CloudTrail", "trail.json.gz", json.dumps({"Records": rows}))
        self.assertEqual(found, [("GetObject", user, TEN, "e1"), ("GetObject", "s3.amazonaws.com", TEN, "e2")])

    def test_gh_archive(self):
        row = {"id": "42", "type": "PushEvent", "actor": {"id": 1, "login": "bot"}, "repo": {"name": "a/b"}}
        row |= {"payload": {"ref": "refs/heads/main"}, "public": True, "created_at": TEN}
        self.assertEqual(self.load("GH", "2026-03-01-10.json.gz", jsonl([row])), [("PushEvent", "bot", TEN, "42")])

    def test_journald(self):
        common = {"__REALTIME_TIMESTAMP": "1772359200000000", "PRIORITY": "6"}
        rows = [
            {"__CURSOR": "s=1;i=1", "_TRANSPORT": "kernel", "MESSAGE": [27, 104, 105], **common},
            {"__CURSOR": "s=1;i=2", "_TRANSPORT": "syslog", "_COMM": "cron", "_SYSTEMD_UNIT": "cron.service", **common},
        ]
        found = self.load("journald", "journal.json", jsonl(rows))
        self.assertEqual(found, [("kernel", "kernel", TEN, "s=1;i=1"), ("cron", "cron.service", TEN, "s=1;i=2")])
        # journalctl prints an entry's fields in another order each time.
        reordered = jsonl(dict(reversed(row.items())) for row in rows)
        self.assertEqual(self.load("journald", "journal.json", reordered), found)
