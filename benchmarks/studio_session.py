"""A running studio and a headless Chromium, for the benchmark and the tests."""

import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from playwright.sync_api import Browser, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@contextmanager
def studio(errors: IO[str] | None = None) -> Iterator[tuple[str, int]]:
    """The address and the process id of a studio on a free port."""
    command = [sys.executable, "-m", "harness", "studio", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as server:
        try:
            announced = re.search(r"http://\S+", server.stdout.readline() if server.stdout else "")
            if not announced:
                raise RuntimeError("the studio did not start")
            yield announced[0], server.pid
        finally:
            server.send_signal(signal.SIGINT)


@contextmanager
def launched(name: str = "Chromium") -> Iterator[Browser]:
    with sync_playwright() as playwright:
        if name == "Firefox":
            browser = playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX)
        else:
            browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()
