"""The real Caddy in front of a server, on loopback, with a certificate from a made-up authority."""

import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack, contextmanager

import httpx
import trustme

from tests.support.world import eventually

_GLOBAL = "{\n admin off\n auto_https off\n servers {\n  protocols h1 h2\n }\n}\n"


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


class Caddy:
    """One host with two ports, as with Tailscale Serve. `server` is the Claudex behind it."""

    def __init__(self, world, host):
        self.program = shutil.which("caddy")
        assert self.program, "Caddy was not found. Run scripts/system-packages.sh."
        self.folder = world.root / "caddy"
        self.folder.mkdir()
        self.port, *self._ports = free_ports(3)
        self.url, self.preview_url = (f"https://{host}:{port}" for port in self._ports)
        self.authority = self.folder / "authority.pem"
        (authority := trustme.CA()).cert_pem.write_to_path(self.authority)
        self.trust = ssl.create_default_context(cafile=self.authority)
        certificate = authority.issue_cert(host).private_key_and_cert_chain_pem
        certificate.write_to_path(self.folder / "site.pem")
        self.server = self._process = None

    def start(self, options=""):
        """`options` go in its reverse_proxy block."""
        (self.folder / "Caddyfile").write_text(
            f"{_GLOBAL}{self.url}, {self.preview_url} {{\n bind 127.0.0.1\n tls site.pem site.pem\n"
            f" reverse_proxy 127.0.0.1:{self.port} {{\n{options}\n }}\n}}\n"
        )
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen(
                [self.program, "run"], cwd=self.folder, env={"HOME": self.folder}, stderr=log
            )
        eventually(self._is_listening)

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def client(self, url, **headers):
        return httpx.Client(
            base_url=url, headers=headers, verify=self.trust, trust_env=False, timeout=60
        )

    def _is_listening(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        for port in self._ports:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)):
                    return False
        return True


@contextmanager
def behind_caddy(world, *flags, host="desk.localhost", previews=True):
    """Chromium finds any NAME.localhost on loopback. Python may not, so give it 127.0.0.1."""
    caddy = Caddy(world, host)
    world.env["CLAUDEX_PUBLIC_URL"] = caddy.url
    if previews:
        world.env["CLAUDEX_PREVIEW_URL"] = caddy.preview_url
    caddy.server = world.serve(*flags, port=caddy.port)
    try:
        caddy.start()
        yield caddy
    finally:
        caddy.stop()
