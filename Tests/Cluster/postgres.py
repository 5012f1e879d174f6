"""Starts, harms and stops PostgreSQL servers on loopback, and asks them things behind the product's back."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from servers import HOST, reserved_port, wait_until

USER = "events"
# The server refuses to run as root.
OWNER: dict[str, Any] = {"user": "postgres", "group": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}


def program(name: str) -> str:
    """Debian keeps the server's programs off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    return str(found[-1]) if found else name


def run(name: str, *words: object) -> str:
    done = subprocess.run([program(name), *map(str, words)], capture_output=True, text=True, check=False, **OWNER)
    if done.returncode:
        raise RuntimeError(f"{name} failed: {done.stderr}")
    return str(done.stdout).strip()


def hand_over(path: Path) -> Path:
    if OWNER:
        shutil.chown(path, OWNER["user"], OWNER["group"])
    return path


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="todolog-postgres-") as folder:
        yield hand_over(Path(folder))


class Server:
    def __init__(self, folder: Path, port: int, settings: dict[str, str]) -> None:
        self.folder = folder
        self.data = folder / "data"
        self.port = port
        self.login = ["-h", HOST, "-p", str(port), "-U", USER]
        self.settings = {"listen_addresses": HOST, "port": str(port), "unix_socket_directories": ""} | settings
        self.process: subprocess.Popen[bytes] | None = None

    @property
    def database(self) -> str:
        return f"postgres://{USER}@{HOST}:{self.port}/postgres"

    def address(self, name: str) -> str:
        return f"{self.database}?log={name}"

    def start(self) -> None:
        options = [word for name, value in self.settings.items() for word in ("-c", f"{name}={value}")]
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen([program("postgres"), "-D", self.data, *options], stderr=log, **OWNER)
        self.process = process

        def is_ready() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"the server ended: {(self.folder / 'log').read_text()}")
            return subprocess.run([program("pg_isready"), "-q", *self.login], check=False).returncode == 0

        wait_until(is_ready, "the server to start")

    def _freeze(self) -> list[int]:
        """Stops the server's first process, so that it starts no more, and returns that and all the others."""
        if not self.process:
            return []
        first = self.process.pid
        os.kill(first, signal.SIGSTOP)
        os.waitid(os.P_PID, first, os.WSTOPPED | os.WNOWAIT)
        children = subprocess.run(["pgrep", "-P", str(first)], capture_output=True, check=False).stdout
        return [first, *map(int, children.split())]

    def _signal(self, number: int) -> list[int]:
        processes = self._freeze()
        for process in processes:
            with suppress(ProcessLookupError):
                os.kill(process, number)
        return processes

    def pause(self) -> None:
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def kill(self) -> None:
        def has_ended(process: int) -> bool:
            with suppress(OSError):
                return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] == "Z"
            return True

        processes = self._signal(signal.SIGKILL)
        if self.process:
            self.process.wait()
        self.process = None
        # It will not start again while one of them has its shared memory.
        wait_until(lambda: all(map(has_ended, processes)), "the server's processes to end")

    def stop(self) -> None:
        """Unlike a kill, this frees its shared memory."""
        if self.process:
            self.resume()
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()
        self.process = None

    def follow(self, primary: "Server") -> None:
        """Starts anew, as a standby."""
        shutil.rmtree(self.data, ignore_errors=True)
        run("pg_basebackup", *primary.login, "-D", self.data, "--write-recovery-conf", "-c", "fast", "--no-sync")
        self.start()

    def promote(self) -> None:
        self.ask("SELECT pg_promote()")

    def wait_for_synchronous_standby(self) -> None:
        end = self.ask("SELECT pg_current_wal_flush_lsn()")
        question = f"SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync' AND flush_lsn >= '{end}'"
        wait_until(lambda: self.ask(question), "the standby to catch up")

    def ask(self, statement: str) -> str:
        return run("psql", *self.login, "-XAt", "-d", "postgres", "-c", statement)

    def messages(self) -> bytes:
        return bytes.fromhex(self.ask("SELECT encode(message, 'hex') FROM todolog_messages"))


@contextmanager
def postgres(following: Server | None = None, **settings: str) -> Iterator[Server]:
    """A new server that trusts everyone on loopback. It is stopped and removed afterwards."""
    with ExitStack() as cleanup:
        server = Server(cleanup.enter_context(scratch()), cleanup.enter_context(reserved_port()), settings)
        cleanup.callback(server.stop)
        if following:
            server.follow(following)
        else:
            run("initdb", "-D", server.data, "-U", USER, "-A", "trust", "--no-sync", "--no-locale", "-E", "UTF8")
            server.start()
        yield server


@contextmanager
def pooler(server: Server) -> Iterator[str]:
    """PgBouncer in transaction mode, with fewer connections to the server than its clients have. It gives a URI."""
    with scratch() as folder, reserved_port() as port:
        (folder / "ini").write_text(
            f"[databases]\npostgres = host={HOST} port={server.port} user={USER}\n"
            f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 3\n"
        )
        path = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin") or "pgbouncer"
        with subprocess.Popen([path, folder / "ini"], stderr=subprocess.DEVNULL, **OWNER) as process:
            try:
                probe = [program("pg_isready"), "-q", "-h", HOST, "-p", str(port), "-d", "postgres"]
                wait_until(lambda: subprocess.run(probe, check=False).returncode == 0, "the pooler to start")
                yield f"postgres://{USER}@{HOST}:{port}/postgres"
            finally:
                process.kill()
