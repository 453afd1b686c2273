"""Headless Chromium, driven over the DevTools protocol through a pipe."""

import itertools
import json
import os
import select
import subprocess
from contextlib import contextmanager

_PATIENCE = 120  # Seconds to wait for an answer before the browser counts as hung.
_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--remote-debugging-pipe",
)


class Tab:
    """One tab. ``events`` holds what the browser has said unasked since the page was opened."""

    def __init__(self, process):
        self._process, self._unread, self._ids = process, b"", itertools.count(1)
        self._session, self.events = {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], _PATIENCE)[0], "Chromium hung"
            chunk = os.read(self._process.stdout.fileno(), 1 << 20)
            assert chunk, "Chromium exited"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._receive()).get("id") != request["id"]:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while self.evaluate("[location.href, document.readyState]") != [path.as_uri(), "complete"]:
            pass

    def evaluate(self, expression):
        reply = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def resize(self, width):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=800,
            deviceScaleFactor=1,
            mobile=False,
        )

    def heard(self, method):
        return [event["params"] for event in self.events if event["method"] == method]


@contextmanager
def chromium_tab(program, profile):
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    flags = [*_FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * as_root]
    # Chromium reads commands from descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()
