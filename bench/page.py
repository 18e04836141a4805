"""What the page costs: its first load, opening a long chat, and typing while code streams."""

import statistics
import tempfile
from contextlib import closing
from pathlib import Path

from playwright.sync_api import expect

from bench.figures import target
from tests.page.browser import Tab, chromium, new_profile
from tests.page.props import open_code_block, store_long_chat
from tests.support.model import Step
from tests.support.world import World

MAX_FIRST_LOAD_KB = 150
MAX_RATIO = 2

OPENINGS = 15
TYPING_ROUNDS = 3
KEYS = 80
KEY_GAP_MS = 37  # No multiple of a frame, so that keys fall at every point of one.

# A task posted from an animation frame runs once that frame has been painted.
AFTER_PAINT = """
const afterPaint = () => new Promise((resolve) => requestAnimationFrame(() => {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => resolve(performance.now());
  port2.postMessage(null);
}));
"""
_OPEN = f"""async ([chatId, length]) => {{
  {AFTER_PAINT}
  const start = performance.now();
  document.querySelector(`a[href="/chat/${{chatId}}"]`).click();
  let painted;
  do painted = await afterPaint();
  while (!document.getElementById(`turn-${{chatId}}-${{length}}`));
  return painted - start;
}}"""
# An event's timeStamp is from before it waited for the page, so a busy page is counted.
_TIME_KEYS = f"""() => {{
  {AFTER_PAINT}
  window.delays = [];
  addEventListener("keydown", async ({{ timeStamp }}) => {{
    const painted = await afterPaint();
    delays.push(painted - timeStamp);
  }});
}}"""


def first_load(browser, server, locale):
    """Kilobytes, headers included, to show a chat with nothing cached."""
    with new_profile(browser, locale=locale) as profile:
        tab = Tab(profile).visit(server, "first")
        expect(tab.replies.last.locator("pre")).to_be_visible()
        tab.page.wait_for_load_state("networkidle")
        return tab.transferred() / 1000


def opening_times(tab, world, server):
    """Milliseconds from a click on each chat to the paint of its last turn. They take turns."""
    lengths = {"short": 100, "long": 10_000}
    for chat_id, length in lengths.items():
        store_long_chat(world, chat_id, length)
    tab.visit(server)
    expect(tab.sidebar.get_by_role("link")).to_have_count(1 + len(lengths))
    times = {chat_id: [] for chat_id in lengths}
    for _ in range(1 + OPENINGS):
        for chat_id, length in lengths.items():
            times[chat_id].append(tab.page.evaluate(_OPEN, [chat_id, length]))
    return [statistics.median(samples[1:]) for samples in times.values()]


def type_keys(tab):
    tab.box.fill("")
    tab.page.keyboard.type("x" * KEYS, delay=KEY_GAP_MS)
    tab.frames()
    return tab.page.evaluate("delays.splice(0)")


def typing_delays(tab, world):
    """Milliseconds from key to paint, idle and while a block streams."""
    tab.page.evaluate(_TIME_KEYS)
    idle, streaming = [], []
    for number in range(TYPING_ROUNDS):
        deltas = open_code_block()
        step = world.model.on(f"write {number}", Step(deltas, gap=0.02, hold=len(deltas)))
        idle += type_keys(tab)
        tab.send(f"write {number}")
        expect(tab.replies.last.locator("pre")).to_be_visible()
        tab.page.evaluate("delays.splice(0)")
        while not step.reached.is_set():
            delays = type_keys(tab)
            # Keys that were typed after the last delta would flatter the figure.
            streaming += [] if step.reached.is_set() else delays
        step.release.set()
        tab.wait_until_idle()
        assert len(tab.replies.last.locator("pre").text_content()) >= 199_999
    return idle, streaming


def p95(samples):
    return statistics.quantiles(samples, n=20)[-1]


def main():
    """Print the figures, and return whether every target was met."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(World(Path(folder))) as world,
        chromium(whole=True) as browser,
    ):
        server = world.serve("--live")
        print(f"The page, in Chromium {browser.version}")
        store_long_chat(world, "first", 2)
        met = []
        for locale in ("en", "zh", "ja"):
            size = first_load(browser, server, locale)
            met += [target(f"The page's first load, {locale}", size, MAX_FIRST_LOAD_KB, " kB")]

        tab = Tab(new_profile(browser))
        short, long = opening_times(tab, world, server)
        print(f"  Opening 10,000 turns {long:.0f} ms, 100 turns {short:.0f} ms")
        met += [target("The page opens 100× the turns", long / short, MAX_RATIO)]

        tab.sidebar.get_by_role("link", name="short").click()
        expect(tab.prompts.last).to_have_text("prompt 100.")
        idle, streaming = typing_delays(tab, world)
        ratio = p95(streaming) / p95(idle)
        print(
            f"  Key to paint, p95: streaming {p95(streaming):.1f} ms ({len(streaming)} keys), "
            f"idle {p95(idle):.1f} ms ({len(idle)})"
        )
        met += [target("Typing while a reply streams", ratio, MAX_RATIO)]
        assert tab.errors == []
    return all(met)
