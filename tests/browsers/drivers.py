"""Firefox and WebKit under WebDriver, each with a scratch home and no way off this machine."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from selenium import webdriver

from tests.page.browser import find_program
from tests.support.world import CACHE


def _geckodriver():
    """Debian has no package of it."""
    if found := shutil.which("geckodriver"):
        return found
    program = CACHE / "geckodriver/bin/geckodriver"
    if not program.exists():
        assert shutil.which("micromamba"), "Install geckodriver, or micromamba to fetch it."
        create = ["create", "--quiet", "--yes", "--prefix", program.parents[1]]
        subprocess.run(["micromamba", *create, "-c", "conda-forge", "geckodriver"], check=True)
    return str(program)


def _environment(home, proxy):
    proxies = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1,localhost"}
    return {"HOME": str(home), "PATH": os.defpath, "LANG": "C.UTF-8", **proxies}


@contextmanager
def firefox(home, proxy):
    options = webdriver.FirefoxOptions()
    options.binary_location = find_program("firefox-esr", "firefox")
    options.add_argument("-headless")
    service = webdriver.FirefoxService(_geckodriver(), env=_environment(home, proxy))
    with webdriver.Firefox(options, service) as driver:
        yield driver


@contextmanager
def _screen():
    argv = [find_program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp"]
    argv += ["-screen", "0", "1400x1000x24"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


@contextmanager
def webkit(home, proxy):
    """WebKitGTK, which has Safari's engine and needs a screen."""
    with _screen() as display:
        env = _environment(home, proxy) | {"DISPLAY": display, "NO_AT_BRIDGE": "1"}
        env["WEBKIT_DISABLE_COMPOSITING_MODE"] = "1"  # Without a GPU, that only costs time.
        service = webdriver.WebKitGTKService(find_program("WebKitWebDriver"), env=env)
        with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
            yield driver
