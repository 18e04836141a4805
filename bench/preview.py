"""From a file write to the change on the page: the preview under bubblewrap, and bare Vite."""

import itertools
import socket
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from bench.figures import spread, target
from claudex.builds import packages, templates
from tests.builds.stage import HEADING, HOME, staged, until
from tests.page.browser import chromium
from tests.support.node import npm_environment, shared_packages

WARM_UP = 5
MAX_RATIO = 1.5
PAUSE_SECONDS = 0.4  # One side's tidying up must not land in the other's time.

# The page notes the time itself, so that driving the browser is no part of the figure.
_WATCH = """text => {
  window.seen = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (document.querySelector("h1")?.textContent !== text) return;
      observer.disconnect();
      resolve(Date.now());
    });
    observer.observe(document.body, { subtree: true, childList: true, characterData: true });
  });
}"""


class Side:
    def __init__(self, browser, workspace, url):
        self._file = workspace / HOME
        self._source = self._file.read_text()
        self._edits = itertools.count()
        self._page = browser.new_page()
        self._page.goto(url)
        self._page.get_by_text(HEADING).wait_for()

    def edit(self):
        """Milliseconds until it shows. A reload would lose `seen`, and so fail."""
        text = f"Edit {next(self._edits)}"
        self._page.evaluate(_WATCH, text)
        time.sleep(PAUSE_SECONDS)
        start = time.time() * 1000
        self._file.write_text(self._source.replace(HEADING, text))
        return self._page.evaluate("seen") - start


@contextmanager
def bare_vite(folder):
    """The same template on the same packages, with no sandbox, proxy or reporter."""
    shared, workspace = packages.folder(shared_packages()), folder / "workspace"
    for name, content in templates.files("react").items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_bytes(content)
    (workspace / "node_modules").mkdir()
    (folder / "node_modules").symlink_to(shared)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()

    def listens():
        with socket.socket() as caller:
            return caller.connect_ex(address) == 0

    argv = [shared / ".bin" / "vite", f"--host={address[0]}", f"--port={address[1]}", "-l", "error"]
    with subprocess.Popen(argv, cwd=workspace, env=npm_environment()) as vite:
        try:
            until(listens)
            yield workspace, f"http://{address[0]}:{address[1]}/"
        finally:
            vite.terminate()


def main(rounds=60):
    """Print the figures, and return whether the target was met."""
    with (
        tempfile.TemporaryDirectory() as folder,
        bare_vite(Path(folder, "bare")) as bare,
        staged(Path(folder, "ours"), "react") as ours,
        chromium(whole=True) as browser,
    ):
        ours.show()
        sides = {"bare": Side(browser, *bare), "ours": Side(browser, ours.workspace, ours.url)}
        times = {name: [] for name in sides}
        for number in range(WARM_UP + rounds):
            for name in sorted(sides, reverse=bool(number % 2)):
                times[name].append(sides[name].edit())
    bare, ours = times["bare"][WARM_UP:], times["ours"][WARM_UP:]
    ratio = statistics.median(ours) / statistics.median(bare)
    print(f"File write to change in the preview, in ms: median (quartiles) of {rounds} a side")
    print(f"  bare Vite {spread(bare)}, Claudex {spread(ours)}")
    return target("File write to preview", ratio, MAX_RATIO)
