"""A browser's window, used with real clicks and keys. Each step waits until it can be taken."""

import time

from selenium.common import exceptions
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.page.browser import OVERFLOWING, address

_PATIENCE = 30
_NOT_YET = (
    AssertionError,
    exceptions.ElementClickInterceptedException,
    exceptions.ElementNotInteractableException,
    exceptions.NoSuchElementException,
    exceptions.NoSuchFrameException,
    exceptions.StaleElementReferenceException,
)
_LISTEN = """
const keep = (text) => (sessionStorage.errors = (sessionStorage.errors ?? "") + text + "\\n");
addEventListener("error", (event) => keep(event.message));
addEventListener("unhandledrejection", (event) => keep(event.reason));
addEventListener("securitypolicyviolation", (event) => keep(`CSP: ${event.violatedDirective}`));
"""
_SHOWN = """
const [selector, name, inReach] = arguments;
const modal = inReach && document.querySelector("dialog:modal");
const nameOf = (node) => (node.ariaLabel ?? node.textContent).trim();
return [...document.querySelectorAll(selector)]
  .filter((node) => node.checkVisibility() && (!modal || modal.contains(node)))
  .filter((node) => name === null || nameOf(node) === name);
"""


def patiently(step):
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return step()
        except _NOT_YET:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.05)


class Window:
    def __init__(self, driver):
        self.driver = driver

    @property
    def errors(self):
        """What was thrown or refused by the page's policy, from the moment that it had loaded."""
        return self.driver.execute_script("return sessionStorage.errors ?? ''").splitlines()

    def visit(self, server, chat=None, project=None):
        self.driver.get(address(server, chat, project))
        self._loaded()

    def reload(self):
        self.driver.refresh()
        self._loaded()

    def _loaded(self):
        self.driver.execute_script(_LISTEN)
        self.find(".mode")

    def _shown(self, selector, name=None, in_reach=False):
        """What is behind a dialog is out of reach, but it still shows."""
        return self.driver.execute_script(_SHOWN, selector, name, in_reach)

    def _last(self, selector, name=None):
        found = self._shown(selector, name, in_reach=True)
        assert found, f"nothing shows as {selector} {name or ''}"
        return found[-1]

    def find(self, selector):
        return patiently(lambda: self._last(selector))

    def click(self, selector, name=None):
        patiently(lambda: self._last(selector, name).click())

    def press(self, name):
        self.click("button:enabled", name)

    def type(self, selector, keys):
        self.find(selector).send_keys(keys)

    def choose(self, selector, value):
        Select(self.find(selector)).select_by_value(value)

    def send(self, text):
        self.type("#message", text)
        self.type("#message", Keys.ENTER)  # Apart, as Firefox draws nothing within one command.
        self.expect_property("#message", "value", "")

    def say(self, text, engine=None):
        if engine:
            self.click("label:has([type=radio])", engine)
        before = len(self._shown(".reply"))
        self.send(text)
        self.expect_count(".reply[data-status=completed]", before + 1)
        self.expect_count(".dock .stop", 0)

    def expect(self, selector, *texts):
        """One element shows for each text, and holds it."""

        def check():
            found = [node.get_property("textContent") for node in self._shown(selector)]
            assert len(found) == len(texts), found
            assert all(text in whole for text, whole in zip(texts, found, strict=True)), found

        patiently(check)

    def expect_count(self, selector, count):
        self.expect(selector, *[""] * count)

    def expect_property(self, selector, name, value):
        def check():
            assert self._last(selector).get_property(name) == value

        patiently(check)

    def expect_in_frame(self, selector, text):
        def check():
            self.driver.switch_to.frame(self._last(selector))
            try:
                assert text in self.driver.find_element(By.TAG_NAME, "body").text
            finally:
                self.driver.switch_to.default_content()

        patiently(check)

    def expect_to_fit(self):
        def check():
            assert self.driver.execute_script(f"return ({OVERFLOWING})()") == []

        patiently(check)
