"""Showing a change of 5,000 lines, against one of 50."""

import statistics
import tempfile
from contextlib import closing
from pathlib import Path

from playwright.sync_api import expect

from bench.figures import spread, target
from bench.page import AFTER_PAINT
from tests.page.browser import Tab, chromium, new_profile
from tests.review.checkouts import Checkout
from tests.support.world import World

MAX_RATIO = 2
OPENINGS = 11
SHAPES = {"small": (1, 50), "large": (50, 100)}  # Files, and the changed lines of each.

_SHOW = f"""async () => {{
  {AFTER_PAINT}
  const start = performance.now();
  document.getElementById("open-changes").click();
  let painted;
  do painted = await afterPaint();
  while (!document.querySelector(".diff-file .hljs-keyword"));
  return painted - start;
}}"""


def code(lines, word):
    rows = (f'def {word}_{n}(items): return len(items) * {n}, "{word}"\n' for n in range(lines))
    return "".join(rows)


def showing_time(tab, chat):
    """Milliseconds from the click to the paint of coloured code, reading it from git included."""
    tab.sidebar.get_by_role("link", name=f"Task {chat}").click()
    expect(tab.prompts.last).to_have_text(f"Task {chat}")
    taken = tab.page.evaluate(_SHOW)
    expect(tab.page.locator(".diff-file")).to_have_count(SHAPES[chat][0])
    tab.press("Changes")
    return taken


def main():
    """Print the figures, and return whether the target was met."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(World(Path(folder))) as world,
        chromium(whole=True) as browser,
    ):
        server, shop = world.serve(), Checkout.make(world)
        shop.commit({f"src/part{number}.py": code(50, "old") for number in range(50)})
        for chat, (files, lines) in SHAPES.items():
            half = lines // 2
            kept = "".join(code(50, "old").splitlines(keepends=True)[half:])
            changed = {f"src/part{n}.py": code(half, "new") + kept for n in range(files)}
            shop.task(server, chat).write(changed)
            listed = server.get(f"/api/chats/{chat}/changes")["files"]
            assert sum(file["added"] + file["removed"] for file in listed) == files * lines
        tab = Tab(new_profile(browser)).visit(server)
        rounds = [[showing_time(tab, chat) for chat in SHAPES] for _ in range(1 + OPENINGS)]
        small, large = zip(*rounds[1:], strict=True)
        print(f"A chat's whole change, in Chromium {browser.version}")
        print(f"  Click to coloured code, ms: 5,000 lines {spread(large)}, 50 {spread(small)}")
        ratio = statistics.median(large) / statistics.median(small)
        assert tab.errors == []
        return target("The page shows 100× the changed lines", ratio, MAX_RATIO)
