"""The README's pictures, played on the real server and CLIs with a scripted model."""

import time

from playwright.sync_api import expect

from tests.page.browser import PHONE, Tab, new_profile
from tests.page.props import make_project
from tests.support import tools
from tests.support.model import Step

BEFORE = '''"""Fetching with retries."""

import time


def fetch(client, url, attempts=5):
    for attempt in range(attempts):
        if (response := client.get(url)).ok:
            return response
        time.sleep(1)
    raise TimeoutError(url)
'''
CHECK = """import unittest

import fetch


class Delay(unittest.TestCase):
    def test_it_is_capped(self):
        self.assertLessEqual(fetch.delay(20), 30)
"""
OLD = "import time\n"
NEW = (
    "import random\nimport time\n\n\ndef delay(attempt):\n"
    "    return random.uniform(0, min(30, 2**attempt))\n"
)
FINISHED = """\
Claude had added `delay()`, but the loop did not call it yet. Now it does, and the test passes:

```python
time.sleep(delay(attempt))  # At most 30 s, with full jitter.
```
"""
OPINIONS = (
    "**SQLite.** One user and one writer is what it is made for:\n\n"
    "- nothing to install or to keep running\n- a backup is a copy of one file\n\n"
    "Move to Postgres when a second machine needs to write.",
    "Start with **SQLite**, in WAL mode.\n\n| | SQLite | Postgres |\n|---|---|---|\n"
    "| Set-up | none | a server |\n| Writers | one | many |",
)


def allowance(percent):
    return {
        "x-codex-primary-used-percent": percent,
        "x-codex-primary-window-minutes": 300,
        "x-codex-primary-reset-at": int(time.time()) + 9000,
    }


def save(tab, path):
    tab.page.mouse.move(0, 0)
    tab.page.wait_for_timeout(1000)  # For whatever is still being fetched or drawn.
    tab.frames()
    tab.page.screenshot(path=path, animations="disabled")
    assert tab.errors == []


def failover(tab, world, server):
    """Claude's allowance runs out halfway through a change, and Codex finishes it."""
    files = {"fetch.py": BEFORE, "test_fetch.py": CHECK, ".gitignore": "__pycache__\n"}
    project = make_project(world, "weather-client", files)
    source = project / "fetch.py"
    edit = {"file_path": str(source), "old_string": OLD, "new_string": NEW}
    patch = (
        f"*** Begin Patch\n*** Update File: {source}\n@@\n-        time.sleep(1)\n"
        "+        time.sleep(delay(attempt))\n*** End Patch"
    )
    world.model.on(
        "back off",
        tools.read("claude", source),
        Step("I'll add the delay first, then use it in the loop.", tools=[("Edit", edit)]),
        tools.spent("claude"),
    )
    world.model.on(
        "",
        Step(tools=[("exec", f"text(await tools.apply_patch({patch!r}))")]),
        tools.run("codex", "python3 -m unittest"),
        Step(FINISHED, headers=allowance(18)),
    )
    tab.visit(server, project=project).set_access("full")
    tab.say("Make fetch() back off exponentially, with jitter", "claude")
    tab.press("Continue with Codex")
    expect(tab.main.locator(".hljs-comment")).to_be_visible()
    tab.wait_until_idle()
    tab.set_access("ask")


def compare(tab, world, server):
    world.model.on("SQLite", *map(Step, OPINIONS))
    tab.visit(server).use("Compare")
    tab.send("SQLite or Postgres for a personal notes app?")
    expect(tab.button("Continue with Codex")).to_be_visible()


def approval(tab, world):
    said = "I'll commit both changes together."
    command = 'git commit -am "Back off with jitter"'
    world.model.on("Commit", tools.run("codex", command, text=said, headers=allowance(19)))
    tab.send("Commit it")
    expect(tab.button("Allow")).to_be_visible()


def demo_build(tab, server):
    tab.visit(server).press("Build a site")
    tab.press("Use the example")
    tab.press("Send")
    site = tab.page.frame_locator("iframe.now")
    expect(site.locator("body")).to_contain_text("Opening hours")
    tab.send("Make it warmer")
    expect(tab.page.locator(".plan li[data-status=done]")).to_have_count(4)


def play(browser, world, folder):
    server = world.serve("--live")

    def new_tab(**options):
        return Tab(new_profile(browser, device_scale_factor=2, **options))

    tab = new_tab(viewport={"width": 1280, "height": 640}, color_scheme="dark")
    compare(tab, world, server)
    save(tab, folder / "compare.png")

    tab = new_tab(viewport={"width": 1280, "height": 1060})
    failover(tab, world, server)
    save(tab, folder / "failover.png")

    tab = new_tab(viewport=PHONE, color_scheme="dark", has_touch=True).visit(server, tab.chat_id)
    approval(tab, world)
    save(tab, folder / "phone.png")

    server.close()  # One server holds a data folder.
    for context in browser.contexts:
        context.close()
    tab = new_tab(viewport={"width": 1440, "height": 900})
    demo_build(tab, world.serve())
    save(tab, folder / "build.png")
