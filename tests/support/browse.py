"""Opens a report in headless Chromium, and does each step to it.

usage: browse.py FILE|URL STEP...

A step is a JavaScript expression, whose value is printed, or one of these:
    dark | width PIXELS | reload | open URL | NAME.png | signal FIFO
    wait EXPRESSION | click SELECTOR | drag SELECTOR FROM TO | type TEXT | press KEY
The last four are real input. FROM and TO are shares of the element's width.
"""

import base64
import json
import os
import subprocess
import sys
import tempfile
import time
from typing import Any

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --remote-debugging-pipe --window-size=1280,1000
--hide-scrollbars --no-sandbox""".split()  # Its own sandbox cannot nest in the tests' namespaces.

PATIENCE = 60  # seconds; it only ends a test that hangs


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
        return reply.get("result", {})

    def evaluate(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, awaitPromise=True)
        result = reply.get("result", {})
        return result.get("value", result.get("description"))

    def wait(self, expression: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while self.evaluate(f"!!({expression})") is not True:
            if time.monotonic() > deadline:
                sys.exit(f"never true: {expression}\n{self.evaluate('document.body.innerText')}")
            time.sleep(0.03)

    def load(self, method: str, **params: Any) -> None:
        self.evaluate("window.isOld = true")
        self.call(method, **params)
        self.wait('!window.isOld && document.readyState == "complete"')
        self.wait('document.body.dataset.ready || !document.querySelector("#report") ||'
                  ' document.body.innerText.includes("not live")')

    def drag(self, selector: str, start: float, end: float) -> None:
        node = f"document.querySelector({json.dumps(selector)})"
        self.wait(f"{node} && !{node}.disabled")
        self.evaluate(f"{node}.scrollIntoView({{block: 'center'}})")
        box = json.loads(self.evaluate(f"JSON.stringify({node}.getBoundingClientRect())"))
        for kind, share in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            x, y = box["x"] + share * box["width"], box["y"] + box["height"] / 2
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, key: str) -> None:
        code = {"Tab": 9, "Enter": 13}[key]
        text = "\r" if key == "Enter" else ""
        for kind in ("keyDown", "keyUp"):
            self.call(
                "Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, text=text
            )

    def do(self, step: str) -> None:
        verb, _, rest = step.partition(" ")
        if step == "dark":
            scheme = {"name": "prefers-color-scheme", "value": "dark"}
            self.call("Emulation.setEmulatedMedia", features=[scheme])
        elif verb == "width":
            size = {"width": int(rest), "height": 1000, "deviceScaleFactor": 1, "mobile": False}
            self.call("Emulation.setDeviceMetricsOverride", **size)
        elif step == "reload":
            self.load("Page.reload")
        elif verb == "open":
            self.load("Page.navigate", url=rest)
        elif verb == "signal":
            with open(rest, "w") as fifo:
                print(file=fifo)
        elif verb == "wait":
            self.wait(rest)
        elif verb == "click":
            self.drag(rest, 0.5, 0.5)
        elif verb == "drag":
            selector, start, end = rest.rsplit(" ", 2)
            self.drag(selector, float(start), float(end))
        elif verb == "type":
            self.call("Input.insertText", text=rest)
        elif verb == "press":
            self.press(rest)
        elif step.endswith(".png"):
            with open(step, "wb") as picture:
                picture.write(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
        else:
            print(self.evaluate(step), flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        browser = Browser(folder)
        target = browser.call("Target.createTarget", url="about:blank")
        browser.session = browser.call("Target.attachToTarget", flatten=True, **target)
        page = sys.argv[1] if "://" in sys.argv[1] else "file://" + os.path.abspath(sys.argv[1])
        try:
            for step in [f"open {page}", *sys.argv[2:]]:
                browser.do(step)
        finally:
            browser.process.terminate()
            browser.process.wait()


if __name__ == "__main__":
    main()
