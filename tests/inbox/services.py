"""Doubles of a push service and of ntfy, on loopback, each with the real one's limits and errors.

The push service follows RFC 8030, 8291 and 8292, Mozilla's autopush docs (http.md, errors.md), and
what Apple's is reported to refuse. It shares no code with the libraries that Claudex sends with.
ntfy follows its docs/publish.md.
"""

import base64
import json
import re
import secrets
import ssl
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.support.world import eventually

CURVE = ec.SECP256R1()


def encode(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def decode(text):
    return base64.urlsafe_b64decode(text + "==")


class Endpoint:
    """Any webhook: it takes what it is sent, unless it is told to fail or to hang."""

    def __init__(self, authority=None):
        self.requests = []
        self.failures = []  # The next answers, as (status, body, headers).
        self.hanging = False
        self._closed = threading.Event()
        endpoint = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                endpoint.requests.append((self.path, self.headers, body))
                if endpoint.hanging:
                    endpoint._closed.wait()
                    return
                failure = endpoint.failures and endpoint.failures.pop(0)
                status, said, headers = failure or endpoint.answer(self.path, self.headers, body)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(said).encode())

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if authority:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1").configure_cert(tls)
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if authority else ''}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def answer(self, path, headers, body):
        return 200, {}, {}

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()


class Browser:
    """One subscription, with the keys that only a browser has."""

    def __init__(self, endpoint, server_key):
        self.server_key = server_key
        self.expired = False
        self.messages = []
        self._auth = secrets.token_bytes(16)
        self._key = ec.generate_private_key(CURVE)
        self._point = self._key.public_key().public_bytes(
            Encoding.X962, PublicFormat.UncompressedPoint
        )
        keys = {"p256dh": encode(self._point), "auth": encode(self._auth)}
        self.subscription = {"endpoint": endpoint, "expirationTime": None, "keys": keys}

    def receive(self, body):
        salt, sender, record = body[:16], body[21 : 21 + body[20]], body[21 + body[20] :]
        assert len(record) <= int.from_bytes(body[16:20]), "a push is one record"
        theirs = ec.EllipticCurvePublicKey.from_encoded_point(CURVE, sender)
        info = b"WebPush: info\0" + self._point + sender
        secret = HKDF(SHA256(), 32, self._auth, info).derive(self._key.exchange(ec.ECDH(), theirs))
        key = HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(secret)
        nonce = HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(secret)
        padded = AESGCM(key).decrypt(nonce, record, None).rstrip(b"\0")
        assert padded.endswith(b"\2")
        self.messages.append(json.loads(padded[:-1]))

    def wait_for(self, count):
        return eventually(lambda: len(self.messages) >= count and self.messages, 30)


class PushService(Endpoint):
    def __init__(self, authority):
        super().__init__(authority)
        self._browsers = {}

    def subscribe(self, server_key):
        path = f"/wpush/{secrets.token_urlsafe(24)}"
        self._browsers[path] = Browser(self.url + path, server_key)
        return self._browsers[path]

    def answer(self, path, headers, body):
        if not (browser := self._browsers.get(path)):
            return 404, {"errno": 102, "message": "Invalid URL endpoint"}, {}
        if browser.expired:
            return 410, {"errno": 103, "message": "Expired URL endpoint"}, {}
        if not (signed := re.fullmatch(r"vapid t=(\S+), ?k=(\S+)", headers["authorization"] or "")):
            return 401, {"errno": 109, "message": "Invalid authentication"}, {}
        if not self._is_good(*signed.groups()):
            return 403, {"reason": "BadJwtToken"}, {}
        if signed[2] != browser.server_key:
            return 400, {"reason": "VapidPkHashMismatch"}, {}
        if headers["content-encoding"] != "aes128gcm" or not headers["ttl"]:
            return 400, {"errno": 111, "message": "Missing Required Header"}, {}
        if not 0 <= int(headers["ttl"]) <= 2_592_000:
            return 400, {"errno": 112, "message": "Invalid TTL header value"}, {}
        if not re.fullmatch(r"[\w-]{0,32}", headers.get("topic", ""), re.A):
            return 400, {"errno": 113, "message": "Invalid Topic header value"}, {}
        if headers.get("urgency", "normal") not in ("very-low", "low", "normal", "high"):
            return 400, {"reason": "BadUrgency"}, {}
        if len(body) > 2744:  # What is left of 4,096 bytes on the way to Firefox on Android.
            return 413, {"errno": 104, "message": "Data payload too large"}, {}
        browser.receive(body)
        return 201, {}, {}

    def _is_good(self, token, key):
        signed, _, signature = token.rpartition(".")
        head, claims = (json.loads(decode(part)) for part in signed.split("."))
        halves = (int.from_bytes(half) for half in (decode(signature)[:32], decode(signature)[32:]))
        try:
            ec.EllipticCurvePublicKey.from_encoded_point(CURVE, decode(key)).verify(
                encode_dss_signature(*halves), signed.encode(), ec.ECDSA(SHA256())
            )
        except InvalidSignature:
            return False
        return (
            (head["alg"], claims["aud"]) == ("ES256", self.url)
            and 0 < claims["exp"] - time.time() <= 24 * 3600
            and re.match(r"mailto:|https://", claims.get("sub", ""))
            and "localhost" not in claims["sub"]
        )


class Ntfy(Endpoint):
    """`published` holds what a subscriber of the topic would be shown."""

    PRIORITIES = ("min", "low", "default", "high", "max", "urgent", *"12345")

    def __init__(self, login=None):
        super().__init__()
        self.published = []
        self.bucket = 60
        self._login = login and f"Basic {base64.b64encode(login.encode()).decode()}"

    def answer(self, path, headers, body):
        if not re.fullmatch(r"/[-\w]{1,64}", path.partition("?")[0], re.A):
            return 404, {"code": 40401, "error": "page not found"}, {}
        if self._login and headers["authorization"] != self._login:
            return 403, {"code": 40301, "error": "forbidden"}, {}
        if self.bucket <= 0:
            return 429, {"code": 42901, "error": "limit reached: too many requests"}, {}
        self.bucket -= 1
        shown = {name: headers[f"x-{name}"] for name in ("title", "message", "click", "priority")}
        if shown["priority"] not in (None, *self.PRIORITIES):
            return 400, {"code": 40007, "error": "invalid priority parameter"}, {}
        if headers["x-template"] in ("yes", "true", "1"):
            fields = json.loads(body)
            for name in ("title", "message"):
                fill = lambda found: str(fields.get(found[1], "<no value>"))  # noqa: E731
                shown[name] = re.sub(r"{{\.(\w+)}}", fill, shown[name] or "")
        else:
            shown["message"] = body.decode() or shown["message"]
        if len(shown["message"].encode()) > 4096 or len((shown["title"] or "").encode()) > 1024:
            return 400, {"code": 40041, "error": "message or title is too large"}, {}
        self.published.append(shown)
        return 200, {"event": "message", **shown}, {}


@pytest.fixture
def push_service(world):
    """Over TLS, with a certificate that this world trusts. Ask for it before any server."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(world.root / "authority.pem")
    world.env["NODE_EXTRA_CA_CERTS"] = str(world.root / "authority.pem")
    with closing(PushService(authority)) as service:
        yield service
