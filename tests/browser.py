"""Drives headless Chromium through its DevTools pipe."""

import base64
import io
import json
import os
import select
import shutil
import subprocess
import time

import pypdf
from support import cannot_run

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --remote-debugging-pipe""".split()
KEY_CODES = {"Enter": 13, "Escape": 27, "Tab": 9, "PageDown": 34, "ArrowDown": 40}


def shown(selector):
    return f"[...document.querySelectorAll({json.dumps(selector)})].filter((found) => found.checkVisibility())"


class Browser:
    """One tab. `problems` has its script errors and refused loads, and `requests` what it asked for."""

    def __init__(self, profile):
        program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        if program is None:
            cannot_run("Chromium is not installed")
        flags = [*FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        # Chromium reads commands on descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.buffer, self.number, self.session = b"", 0, {}
        self.problems, self.requests, self.loaded = [], [], False
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1280, 900)

    def close(self):
        self.process.stdin.close()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.buffer:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium does not answer"
            chunk = self.process.stdout.read(1 << 20)
            assert chunk, "Chromium has ended"
            self.buffer += chunk
        text, self.buffer = self.buffer.split(b"\0", 1)
        message = json.loads(text)
        event, details = message.get("method"), message.get("params")
        if event in ("Runtime.exceptionThrown", "Log.entryAdded"):
            self.problems.append(details)
        if event == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        self.loaded |= event == "Page.loadEventFired"
        return message

    def call(self, method, **params):
        self.number += 1
        message = {"id": self.number, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.number:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, path, fragment="", scheme="light"):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        for url in ("about:blank", path.as_uri() + fragment):
            self.problems, self.requests, self.loaded = [], [], False
            self.call("Page.navigate", url=url)
            self.wait_for_load()

    def wait_for_load(self):
        while not self.loaded or self.run("document.readyState") != "complete":
            self.receive()

    def reload(self):
        self.loaded = False
        self.call("Page.reload")
        self.wait_for_load()

    def back(self):
        """Presses the browser's Back button."""
        history = self.call("Page.getNavigationHistory")
        earlier = history["entries"][history["currentIndex"] - 1]
        self.call("Page.navigateToHistoryEntry", entryId=earlier["id"])
        self.wait_for(f"location.href === {json.dumps(earlier['url'])} && document.readyState === 'complete'")

    def wait_for(self, condition):
        """For what the browser does in its own time, such as going back or scrolling smoothly."""
        deadline = time.monotonic() + 60
        while not self.run(f"Boolean({condition})"):
            assert time.monotonic() < deadline, f"never true: {condition}"
            time.sleep(0.02)

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def run(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def texts(self, selector):
        """The text of each such element that is shown."""
        return self.run(f"{shown(selector)}.map((found) => found.textContent)")

    def boxes(self, selector):
        """Where each such element is in the window."""
        return self.run(f"{shown(selector)}.map((found) => found.getBoundingClientRect().toJSON())")

    def click(self, selector, text=""):
        """Scrolls to the first such element that has this text, and clicks on it with the mouse."""
        found = f"{shown(selector)}.find((found) => found.textContent.includes({json.dumps(text)}))"
        self.run(f"{found}.scrollIntoView({{block: 'nearest'}})")
        box = self.run(f"{found}.getClientRects()[0].toJSON()")
        middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for event in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=event, button="left", clickCount=1, **middle)

    def focus(self, selector):
        self.run(f"document.querySelector({json.dumps(selector)}).focus()")

    def press(self, *keys):
        for key in keys:
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            code = KEY_CODES.get(key, 0)
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=text, windowsVirtualKeyCode=code)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key, windowsVirtualKeyCode=code)

    def print(self):
        """The pages on paper, with the browser's default of no backgrounds."""
        return pypdf.PdfReader(io.BytesIO(base64.b64decode(self.call("Page.printToPDF")["data"]))).pages

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
