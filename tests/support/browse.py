"""Opens a file in headless Chromium and prints the value of each JavaScript expression.

usage: browse.py FILE STEP..., where a step is an expression, "dark", or a NAME.png to save.
"""

import base64
import json
import os
import subprocess
import sys
import tempfile
from typing import Any

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --remote-debugging-pipe --window-size=1100,900
--hide-scrollbars --no-sandbox""".split()  # Its own sandbox cannot nest in the tests' namespaces.


class Browser:
    def __init__(self, folder: str) -> None:
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >&2', "sh", *FLAGS]
            + [f"--user-data-dir={folder}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self.session: dict[str, str] = {}
        self.unread = b""

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            data = self.process.stdout.read(1 << 16)
            assert data, "Chromium has gone"
            self.unread += data
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method: str, **params: Any) -> Any:
        assert self.process.stdin
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while "id" not in (reply := self.receive()):
            pass
        return reply["result"]

    def evaluate(self, expression: str) -> Any:
        result = self.call("Runtime.evaluate", expression=expression)["result"]
        return result.get("value", result.get("description"))


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        browser = Browser(folder)
        target = browser.call("Target.createTarget", url="file://" + os.path.abspath(sys.argv[1]))
        browser.session = browser.call("Target.attachToTarget", flatten=True, **target)
        loaded = 'location.protocol == "file:" && document.readyState == "complete"'
        while browser.evaluate(loaded) is not True:
            pass
        for step in sys.argv[2:]:
            if step == "dark":
                scheme = {"name": "prefers-color-scheme", "value": "dark"}
                browser.call("Emulation.setEmulatedMedia", features=[scheme])
            elif step.endswith(".png"):
                with open(step, "wb") as picture:
                    picture.write(base64.b64decode(browser.call("Page.captureScreenshot")["data"]))
            else:
                print(browser.evaluate(step))
        browser.process.terminate()
        browser.process.wait()


if __name__ == "__main__":
    main()
