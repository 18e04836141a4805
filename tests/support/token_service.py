"""Claude Code's token endpoint, where a refresh token works once, and its usage endpoint.

The CLI takes no other address for them. So this is the CLI's HTTPS proxy, and answers by itself
with a certificate that only that CLI is told to trust. Nothing is passed on.
"""

import json
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HOSTS = ("platform.claude.com", "api.anthropic.com")


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_CONNECT(self):
        if self.path.removesuffix(":443") not in HOSTS:
            return self.send_error(404)
        self.send_response(200)
        self.end_headers()
        with suppress(OSError), self.server.tls.wrap_socket(self.connection, True) as inner:
            _Handler(inner, self.client_address, self.server)
        return None

    def do_GET(self):
        if self.path.partition("?")[0] != "/api/oauth/usage" or not self.server.usage:
            return self.send_error(404)
        return self.reply(200, self.server.usage)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path != "/v1/oauth/token":
            return self.send_error(404)
        return self.reply(*self.server.refresh(json.loads(body)["refresh_token"]))

    def reply(self, status, answer):
        raw = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(raw)))
        self.end_headers()
        return self.wfile.write(raw)


class TokenService(ThreadingHTTPServer):
    def __init__(self, world):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.seconds = 0  # Between spending a refresh token and answering with the next.
        self.asked = threading.Event()
        self.valid = "dummy"
        self.usage = None
        self._login = world.home / ".claude/.credentials.json"
        key, certificate = world.root / "token.key", world.root / "token.pem"
        argv = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        names = ",".join(f"DNS:{host}" for host in HOSTS)
        argv += ["-nodes", "-subj", f"/CN={HOSTS[0]}", "-addext", f"subjectAltName={names}"]
        subprocess.run(
            [*argv, "-keyout", key, "-out", certificate], check=True, capture_output=True
        )
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)
        world.subscribe_to_claude()
        del world.env["ANTHROPIC_API_KEY"]
        world.env["HTTPS_PROXY"] = f"http://127.0.0.1:{self.server_port}"
        world.env["NODE_EXTRA_CA_CERTS"] = str(certificate)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def refresh(self, token):
        if token != self.valid:
            return 400, {"error": "invalid_grant"}
        self.valid = token = f"{token}+"
        self.asked.set()
        time.sleep(self.seconds)
        tokens = {"access_token": f"access-{token}", "refresh_token": token}
        return 200, tokens | {"expires_in": 28800, "scope": "user:inference user:profile"}

    def expire_soon(self):
        login = json.loads(self._login.read_text())
        login["claudeAiOauth"]["expiresAt"] = int(time.time() + 60) * 1000
        self._login.write_text(json.dumps(login))

    @property
    def saved(self):
        """The refresh token that the CLI has on disk."""
        return json.loads(self._login.read_text())["claudeAiOauth"]["refreshToken"]

    def close(self):
        self.shutdown()
        self.server_close()
