"""What a process finds in any confined sandbox. E2B's agent runs this file too."""

from collections.abc import Iterable
from urllib.parse import urlsplit

GATEWAY_HOST = "127.0.0.2"  # Where our services answer inside. 127.0.0.1 may name a registry.
PROXY_PORT, RELAY_PORT = 61001, 61002
RELAY_URL = f"http://{GATEWAY_HOST}:{RELAY_PORT}"
WORKSPACE, HOME = "/workspace", "/sandbox"


def variables(user: str, programs: str, allowed: Iterable[str]) -> dict[str, str]:
    """`programs` is a folder for PATH, and `allowed` the URLs that the egress proxy allows."""
    # A registry on the user's loopback is reached through the proxy, like any other.
    proxied = {urlsplit(url).hostname for url in allowed}
    direct = [host for host in (GATEWAY_HOST, "localhost", "127.0.0.1") if host not in proxied]
    proxy = f"http://{GATEWAY_HOST}:{PROXY_PORT}"
    return {
        "HOME": HOME,
        "LANG": "C.UTF-8",
        "PATH": f"/node_modules/.bin:{programs}:/usr/local/bin:/usr/bin:/bin",
        "SHELL": "/bin/bash",
        "USER": user,
        **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), proxy),
        **dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(direct)),
    }
