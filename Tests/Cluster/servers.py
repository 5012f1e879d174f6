"""Starts and stops NATS servers on loopback, and asks them things behind the product's back."""

import base64
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

HOST = "127.0.0.1"
PATIENCE_SECONDS = 120
REJOIN_SECONDS = 40
NO_PEERS = 10005

# tools/common.sh sets these.
CURRENT = os.environ.get("NATS_SERVER", "nats-server")
OLD = os.environ.get("OLD_NATS_SERVER", "nats-server-2.10")


def consent(program: str) -> str:
    return "?old-servers=accept" if program == OLD else ""


def wait_until(condition: Callable[[], Any], what: str, seconds: float = PATIENCE_SECONDS) -> Any:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.05)
    return result


@contextmanager
def reserved_port() -> Iterator[int]:
    """A port that a server can listen on, and that the system gives to nobody else, even while that server is down."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        yield holder.getsockname()[1]


class Client:
    """A plain connection to a server. Whatever it waits for in vain is a `TimeoutError`."""

    def __init__(self, port: int, seconds: float) -> None:
        self._link = socket.create_connection((HOST, port), timeout=seconds)
        self._lines = self._link.makefile("rb")
        self._link.sendall(b'CONNECT {"verbose":false}\r\n')

    def close(self) -> None:
        self._lines.close()
        self._link.close()

    def subscribe(self, subject: str) -> None:
        self._link.sendall(f"SUB {subject} {subject}\r\n".encode())
        self.wait_for_server()

    def wait_for_server(self) -> None:
        """Returns once the server has read all that was sent. Messages that come meanwhile are dropped."""
        self._link.sendall(b"PING\r\n")
        self._line_starting(b"PONG")

    def publish(self, subject: str, body: bytes, reply_to: str) -> None:
        self._link.sendall(f"PUB {subject} {reply_to} {len(body)}\r\n".encode() + body + b"\r\n")

    def receive(self) -> bytes:
        return self._lines.read(int(self._line_starting(b"MSG ").split()[-1]))

    def _line_starting(self, start: bytes) -> bytes:
        for line in self._lines:
            if line.startswith(start):
                return line
        raise ConnectionError("the server hung up")


class Node:
    def __init__(self, program: str, folder: Path, port: int, config: str) -> None:
        self.program = program
        self.name = folder.name
        self.port = port
        self.folder = folder
        self.log = folder / "log"
        folder.mkdir()
        jetstream = f'jetstream {{ store_dir: "{folder}", sync_interval: always }}'
        (folder / "conf").write_text(f'server_name: {self.name}\nlisten: "{HOST}:{port}"\n{jetstream}\n{config}\n')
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

    def lose_disk(self) -> None:
        self.kill()
        shutil.rmtree(self.folder / "jetstream")

    def flip_bit(self, name: str, message: bytes) -> None:
        """Damages this node's copy of one message of a stream."""
        (file,) = (path for path in self.folder.glob(f"**/streams/{name}/msgs/*.blk") if message in path.read_bytes())
        content = bytearray(file.read_bytes())
        content[content.index(message) + len(message) // 2] ^= 1
        file.write_bytes(content)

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

    def address(self, name: str) -> str:
        return f"nats://{HOST}:{self.port}/{name}{consent(self.program)}"

    def request(self, subject: str, body: str | bytes = "", seconds: float = 1) -> dict[str, Any]:
        """The JSON reply, or nothing if none came in time."""
        inbox = f"_INBOX.{time.monotonic_ns()}"
        with suppress(OSError), closing(Client(self.port, seconds)) as client:
            client.subscribe(inbox)
            client.publish(subject, body.encode() if isinstance(body, str) else body, inbox)
            return dict(json.loads(client.receive()))
        return {}


class Servers:
    """One server or a cluster. Leaving its `with` block kills them all and removes their files."""

    def __init__(self, count: int, config: str = "", program: str = CURRENT) -> None:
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
            ports = [cleanup.enter_context(reserved_port()) for _ in range(2 * self.count)]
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
        return f"nats://{self.hosts}/{name}{consent(self.program)}"

    def info(self, name: str) -> dict[str, Any]:
        answers = (node.request(f"$JS.API.STREAM.INFO.{name}") for node in self.nodes)
        return next((answer for answer in answers if "config" in answer), {})

    def message(self, name: str, sequence: int) -> bytes:
        def fetch() -> Any:
            request = json.dumps({"seq": sequence})
            return self.nodes[0].request(f"$JS.API.STREAM.MSG.GET.{name}", request).get("message")

        return base64.b64decode(wait_until(fetch, f"message {sequence}")["data"])

    def load(self, name: str, config: str, messages: Iterable[bytes]) -> None:
        """Makes a stream that holds these messages."""
        assert "error" not in self.nodes[0].request(f"$JS.API.STREAM.CREATE.{name}", config, PATIENCE_SECONDS)
        for sequence, message in enumerate(messages, 1):
            assert self.nodes[0].request(f"todolog.{name}.commits", message, PATIENCE_SECONDS)["seq"] == sequence

    def make_leader(self, name: str, node: Node) -> None:
        def leads() -> bool:
            if (leader := self.settled_leader(name)) is not node:
                leader.request(f"$JS.API.STREAM.LEADER.STEPDOWN.{name}")
            return leader is node

        wait_until(leads, f"{node.name} to lead")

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
