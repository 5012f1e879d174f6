"""Starts and stops NATS servers on loopback, and asks them things behind the product's back."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

HOST = "127.0.0.1"
PATIENCE_SECONDS = 120
REJOIN_SECONDS = 40
NO_PEERS = 10005


def wait_until(condition: Callable[[], Any], what: str, seconds: float = PATIENCE_SECONDS) -> Any:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.05)
    return result


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


class Node:
    def __init__(self, program: str, folder: Path, port: int, config: str) -> None:
        self.program = program
        self.name = folder.name
        self.port = port
        self.folder = folder
        self.log = folder / "log"
        folder.mkdir()
        (folder / "conf").write_text(
            f'server_name: {self.name}\nlisten: "{HOST}:{port}"\njetstream {{ store_dir: "{folder}" }}\n{config}\n'
        )
        self.process = self._launch()

    def _launch(self) -> subprocess.Popen[bytes]:
        with self.log.open("w") as log:
            return subprocess.Popen([self.program, "-c", self.folder / "conf"], stdout=log, stderr=log)

    def wait_until_listening(self) -> None:
        def is_listening() -> bool:
            if self.process.poll() is not None:
                raise RuntimeError(f"{self.name} ended: {self.log.read_text()}")
            return "Server is ready" in self.log.read_text()

        wait_until(is_listening, f"{self.name} to start")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def shut_down(self) -> None:
        """Unlike a killed node, this one tells the others that it is leaving."""
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def restart(self) -> None:
        self.process = self._launch()
        self.wait_until_listening()

    def pause(self) -> None:
        self.process.send_signal(signal.SIGSTOP)
        # On a busy machine, its threads can run on for a moment.
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def request(self, subject: str, body: str = "") -> dict[str, Any]:
        """The JSON reply, or nothing if none came within a second."""
        inbox = f"_INBOX.{time.monotonic_ns()}"
        try:
            with socket.create_connection((HOST, self.port), timeout=1) as link, link.makefile("rb") as replies:
                greeting = f'CONNECT {{"verbose":false}}\r\nSUB {inbox} 1\r\n'
                link.sendall(f"{greeting}PUB {subject} {inbox} {len(body.encode())}\r\n{body}\r\n".encode())
                for line in replies:
                    if line.startswith(b"MSG "):
                        return dict(json.loads(replies.read(int(line.split()[-1]))))
        except OSError:
            pass
        return {}


class Servers:
    """One server or a cluster. Leaving its `with` block kills them all and removes their files."""

    def __init__(self, count: int, config: str = "", program: str = "nats-server") -> None:
        self.program = program
        self.count = count
        self.config = config
        self.nodes: list[Node] = []
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        # In about one start in thirty, nats-server 2.10.27 elects a leader that will not count on one of the nodes.
        for _ in range(3):
            with suppress(TimeoutError):
                return self._start(seconds=15)
        return self._start(PATIENCE_SECONDS)

    def _start(self, seconds: float) -> Self:
        self.nodes = []
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="todolog-nats-")))
            ports = free_ports(2 * self.count)
            routes = ", ".join(f'"nats://{HOST}:{port}"' for port in ports[self.count :])
            for index in range(self.count):
                cluster = f'cluster {{ name: test, listen: "{HOST}:{ports[self.count + index]}", routes: [{routes}] }}'
                config = f"{cluster if self.count > 1 else ''}\n{self.config}"
                self.nodes.append(Node(self.program, folder / f"node{index}", ports[index], config))
                cleanup.callback(self.nodes[-1].kill)
            for node in self.nodes:
                node.wait_until_listening()
            if self.count > 1:
                wait_until(lambda: "streams" in self.nodes[0].request("$JS.API.STREAM.LIST"), "the first election")
                wait_until(lambda: "config" in self._probe(), "the nodes to know each other", seconds)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def hosts(self) -> str:
        return ",".join(f"{HOST}:{node.port}" for node in self.nodes)

    def address(self, name: str) -> str:
        return f"nats://{self.hosts}/{name}"

    def info(self, name: str) -> dict[str, Any]:
        answers = (node.request(f"$JS.API.STREAM.INFO.{name}") for node in self.nodes)
        return next((answer for answer in answers if "config" in answer), {})

    def lacks_nodes(self) -> bool:
        """Whether the cluster refuses to put a stream on every node. It counts on a killed one for minutes."""
        return bool(self._probe().get("error", {}).get("err_code") == NO_PEERS)

    def _probe(self) -> dict[str, Any]:
        name = f"probe{time.monotonic_ns()}"
        config = json.dumps({"name": name, "num_replicas": self.count})
        answer = self.nodes[0].request(f"$JS.API.STREAM.CREATE.{name}", config)
        self.nodes[0].request(f"$JS.API.STREAM.DELETE.{name}")
        return answer

    def settled_leader(self, name: str) -> Node:
        """The stream's leader, once every other replica has caught up with it.

        Now and then a restarted server never rejoins its stream, so one that stays behind is restarted again.
        """
        restart_time = time.monotonic() + REJOIN_SECONDS

        def leader() -> Node | None:
            nonlocal restart_time
            cluster = self.info(name).get("cluster", {})
            current = [
                peer["name"] for peer in cluster.get("replicas", []) if peer["current"] and not peer.get("offline")
            ]
            leading = next((node for node in self.nodes if node.name == cluster.get("leader")), None)
            behind = [node for node in self.nodes if node is not leading and node.name not in current]
            if len(behind) == 1 and leading and time.monotonic() > restart_time:
                behind[0].shut_down()
                behind[0].restart()
                restart_time = time.monotonic() + REJOIN_SECONDS
            return None if behind else leading

        found: Node = wait_until(leader, f"the replicas of {name} to agree")
        return found
