"""Chromium, and a tab in it that is used as a person would use it."""

import os
import re
import shutil
from contextlib import contextmanager
from urllib.parse import quote

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.world import eventually

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 780}
NAMES = {"claude": "Claude", "codex": "Codex"}

_PATIENCE = 30_000
_REPORT_POLICY = """
addEventListener("securitypolicyviolation", (event) =>
  console.error(`CSP: ${event.violatedDirective} ${event.blockedURI}`));
"""
_THREE_FRAMES = """async () => {
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
}"""
_VIOLATIONS = """async () => {
  const grave = axe._audit.rules.filter((rule) => ["serious", "critical"].includes(rule.impact));
  const usual = grave.filter((rule) => rule.enabled
    && !rule.tags.some((tag) => axe._audit.tagExclude.includes(tag)));
  const runOnly = { type: "rule", values: usual.map((rule) => rule.id) };
  return (await axe.run({ runOnly, resultTypes: ["violations"] })).violations;
}"""
# What sticks out of the window, unless a box of its own scrolls or clips it.
OVERFLOWING = """() => {
  const held = (node) => node.parentElement.closest("pre, table, .clip, select, .unseen");
  const out = (box) => box.width > 1 && (box.left < -1 || box.right > innerWidth + 1);
  const spills = (node) => node.matches("main, .tray, .dialog-body, .panel-body")
    && node.scrollWidth > node.clientWidth + 1;
  return [...document.querySelectorAll("#root *")]
    .filter((node) => spills(node) || (!held(node) && out(node.getBoundingClientRect())))
    .map((node) => node.outerHTML.slice(0, 100));
}"""

expect.set_options(timeout=_PATIENCE)


def find_program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"None of {names} was found. Run scripts/system-packages.sh."
    return found


def address(server, chat=None, project=None, path="/"):
    fragment = f"&project={quote(str(project), safe='')}" if project else ""
    path = f"/chat/{chat}" if chat else path
    return f"{server.url}{path}#token={server.token}{fragment}"


def launch(kind, *flags, whole=False):
    """Unless `whole`, Chromium's headless shell will do, which draws no window for each profile."""
    names = [os.environ.get("CHROMIUM"), None if whole else "chromium-headless-shell"]
    program = find_program(*filter(None, names), "chromium", "chromium-browser", "google-chrome")
    return kind.launch(executable_path=program, args=flags)


@contextmanager
def chromium(*flags, whole=False):
    with sync_playwright() as playwright, launch(playwright.chromium, *flags, whole=whole) as found:
        yield found


def new_profile(browser, **options):
    """A browser profile of its own: no token, no drafts, nothing cached."""
    defaults = {
        "viewport": DESKTOP,
        "locale": "en-US",
        "permissions": ["clipboard-read", "clipboard-write"],
    }
    context = browser.new_context(**defaults | options)
    context.set_default_timeout(_PATIENCE)
    context.add_init_script(_REPORT_POLICY)
    return context


class Tab:
    def __init__(self, context):
        self.page = page = context.new_page()
        self.main = page.get_by_role("main")
        self.box = page.locator("#message")
        self.dock = page.locator(".dock")
        self.dialog = page.get_by_role("dialog")
        self.sidebar = page.get_by_role("navigation")
        self.replies = page.locator(".reply")
        self.prompts = page.locator(".bubble")
        self.requests = []
        self._finished = []
        self._errors = []
        self._excused = []
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("requestfinished", lambda request: self._finished.append(request))
        page.on("pageerror", lambda error: self._errors.append(str(error)))
        page.on("console", self._hear)

    def _hear(self, message):
        if message.type == "error":
            self._errors.append(f"{message.text} {message.location['url']}")

    def excuse(self, pattern):
        """Chromium logs each refused request as an error. A test that causes one says so."""
        self._excused.append(pattern)

    @property
    def errors(self):
        return [e for e in self._errors if not any(re.search(p, e) for p in self._excused)]

    def visit(self, server, chat=None, project=None, path="/"):
        self.page.goto(address(server, chat, project, path))
        expect(self.page.locator(".mode")).to_be_visible()
        return self

    @property
    def chat_id(self):
        return self.page.evaluate("location.pathname").rpartition("/")[2]

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def press(self, name, within=None):
        self.button(name, within).click()

    def menu(self, item):
        self.page.locator("[popovertarget=menu]").click()
        self.press(item, self.page.locator("#menu"))

    def use(self, provider):
        self.page.get_by_role("radio", name=NAMES.get(provider, provider)).check()

    def set_access(self, level):
        self.page.get_by_label("Access", exact=True).select_option(level)
        if level == "full":
            self.press("Give full access", self.dialog)
        expect(self.page.get_by_label("Access", exact=True)).to_have_value(level)

    def send(self, text):
        expect(self.page.locator("dialog:modal")).to_have_count(0)  # Behind one, keys are lost.
        self.box.fill(text)
        self.box.press("Enter")
        expect(self.box).to_have_value("")

    def say(self, text, provider=None):
        """Send, wait for the turn to end, and return its reply."""
        if provider:
            self.use(provider)
        before = self.replies.count()
        self.send(text)
        expect(self.replies.nth(before)).to_be_visible()
        self.wait_until_idle()
        return self.replies.nth(before)

    def wait_until_idle(self):
        expect(self.page.locator(".reply[data-status=running], .dock .stop")).to_have_count(0)

    def until(self, check):
        """Poll, letting Playwright run meanwhile: a Wire carries messages only then."""
        return eventually(lambda: self.page.wait_for_timeout(10) or check(), _PATIENCE / 1000)

    def transferred(self):
        """The bytes of every response so far, as they crossed the wire, headers included."""
        sizes = [request.sizes() for request in self._finished]
        return sum(size["responseHeadersSize"] + size["responseBodySize"] for size in sizes)

    def clipboard(self):
        return self.page.evaluate("navigator.clipboard.readText()")

    def frames(self):
        """Let the page draw whatever it has been told."""
        self.page.evaluate(_THREE_FRAMES)

    def audit(self):
        """Assert that this state is accessible and fits, light on a desktop and dark on a phone."""
        for viewport, scheme in ((PHONE, "dark"), (DESKTOP, "light")):
            self.page.set_viewport_size(viewport)
            self.page.emulate_media(color_scheme=scheme)
            self.frames()
            assert self.overflowing() == [], "something sticks out"
            assert self.violations() == []

    def overflowing(self):
        return self.page.evaluate(OVERFLOWING)

    def violations(self):
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(Axe().axe_script)
        found = self.page.evaluate(_VIOLATIONS)
        return [
            (violation["id"], node["html"], node["failureSummary"])
            for violation in found
            for node in violation["nodes"]
        ]


class Wire:
    """Stands between a tab and the server's WebSocket, so that a test can cut it."""

    def __init__(self, tab):
        self.sent = []
        self.deaf = False  # The server hears the page, but the page hears nothing.
        self._down = False
        self._ends = []
        tab.page.route_web_socket("**/ws", self._connect)

    def _connect(self, page_end):
        if self._down:
            page_end.on_message(lambda _: page_end.close())
            return
        server_end = page_end.connect_to_server()
        self._ends = [page_end, server_end]

        def forward(message):
            self.sent.append(message)
            server_end.send(message)

        page_end.on_message(forward)
        server_end.on_message(lambda message: self.deaf or page_end.send(message))

    def cut(self):
        self._down = True
        for end in self._ends:
            end.close()

    def mend(self):
        self._down = self.deaf = False
