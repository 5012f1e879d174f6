"""Drives headless Chromium over its debugging pipe, with nothing but the standard library."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
SCREENS = [(width, theme) for width in (375, 1280) for theme in ("light", "dark")]
SHIFT = 8
TIMEOUT_SECONDS = 120


class Browser:
    """One tab. `problems` gathers uncaught exceptions and blocked loads; `requests` every address asked for."""

    def __init__(self) -> None:
        assert CHROMIUM, "Chromium is not installed"
        self.profile = tempfile.TemporaryDirectory(prefix="todolog-chromium-", ignore_cleanup_errors=True)
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe", *OFFLINE]
        # Chromium reads commands from descriptor 3 and answers on 4.
        wiring = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        command = ["sh", "-c", wiring, "sh", CHROMIUM, *flags, f"--user-data-dir={self.profile.name}", "about:blank"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdin and self.process.stdout
        self.commands, self.answers = self.process.stdin.fileno(), self.process.stdout.fileno()
        self.unread, self.sent, self.loaded = b"", 0, False
        self.tab: dict[str, str] = {}
        self.problems: list[object] = []
        self.requests: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.tab = {"sessionId": self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]}
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.resize(1440, 860)

    def close(self) -> None:
        self.process.communicate()  # Closing the pipe ends the browser.
        self.profile.cleanup()

    def call(self, method: str, **params: object) -> Any:
        self.sent += 1
        command = {"id": self.sent, "method": method, "params": params, **self.tab}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in message, message
        return message["result"]

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            assert select.select([self.answers], [], [], TIMEOUT_SECONDS)[0], "Chromium does not answer"
            chunk = os.read(self.answers, 1 << 20)
            assert chunk, "Chromium ended"
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        method = message.get("method")
        if method in ("Runtime.exceptionThrown", "Log.entryAdded"):
            self.problems.append(message["params"])
        elif method == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        elif method == "Page.loadEventFired":
            self.loaded = True
        return message

    def open(self, path: Path, theme: str = "light") -> None:
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])
        self.problems, self.requests, self.loaded = [], [], False
        self.call("Page.navigate", url=path.resolve().as_uri())
        while not self.loaded:
            self.receive()

    def resize(self, width: int, height: int) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def evaluate(self, expression: str) -> Any:
        """The expression's value, once the page has drawn whatever was pending."""
        drawn = f"new Promise(requestAnimationFrame).then(() => ({expression}))"
        answer = self.call("Runtime.evaluate", expression=drawn, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector: str) -> Any:
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => node.textContent)")

    def text(self, selector: str) -> Any:
        return self.texts(selector)[0]

    def press(self, *keys: str, modifiers: int = 0) -> None:
        for key in keys:
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, modifiers=modifiers)

    def type(self, text: str) -> None:
        self.call("Input.insertText", text=text)

    def click(self, selector: str, across: float = 0.5) -> None:
        box = self.evaluate(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")
        point = {"x": box["x"] + box["width"] * across, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)

    def overflowing(self, selector: str) -> Any:
        """The texts of those elements that are wider inside than out, or that reach past the window."""
        wide = "node.scrollWidth > node.clientWidth + 1 || node.getBoundingClientRect().right > innerWidth"
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{nodes}.filter((node) => {wide}).map((node) => node.textContent.slice(0, 80))")

    def brightness(self, style: str) -> Any:
        """From 0 to 255, of one of the body's colours."""
        return self.evaluate(f"Math.max(...getComputedStyle(document.body).{style}.match(/[0-9]+/g).map(Number))")

    def screenshot(self, path: Path) -> None:
        self.evaluate("0")
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
