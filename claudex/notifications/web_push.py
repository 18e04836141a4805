"""A push message, encrypted for one browser (RFC 8291) and signed as ours (RFC 8292).

Import it late: it loads the cryptography package, which most runs never need.
"""

import time
from functools import lru_cache
from urllib.parse import urlsplit

import http_ece
import msgspec
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from py_vapid import Vapid
from py_vapid.utils import b64urldecode, b64urlencode

from claudex.actors.devices import digest
from claudex.notifications.commands import Keys, Subscribe
from claudex.notifications.delivery import Post
from claudex.notifications.note import Note
from claudex.protocol.failures import Refusal

# Apple insists on a contact, and refuses one at localhost. We have none to give away.
_CONTACT = "mailto:claudex@example.com"
_KEPT_SECONDS = 24 * 3600  # For a phone that is offline.
_SIGNATURE_SECONDS = 6 * 3600  # Apple asks for at most one an hour. None may outlast a day.


def new_private_key() -> str:
    (vapid := Vapid()).generate_keys()
    return str(vapid.private_pem().decode())


def public_key(private_key: str) -> str:
    """As a browser takes it for `applicationServerKey`."""
    key = Vapid.from_pem(private_key.encode()).public_key
    return str(b64urlencode(key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)))


def check(keys: Keys) -> None:
    try:
        usable = len(b64urldecode(keys.auth.encode())) == 16 and _encrypt(b"?", keys)
    except (ValueError, http_ece.ECEException):
        usable = False
    if not usable:
        raise Refusal("bad_request", "These are not the keys of a browser's push subscription.")


def post_for(note: Note, browser: Subscribe, private_key: str) -> Post:
    body = "\n".join(filter(None, (note.heading(browser.headings), note.text)))
    message = {"title": note.title or "Claudex", "body": body, "path": note.path}
    service, period = urlsplit(browser.endpoint), int(time.time() // _SIGNATURE_SECONDS)
    headers = {
        "authorization": _signature(private_key, f"{service.scheme}://{service.netloc}", period),
        "content-encoding": "aes128gcm",
        "content-type": "application/octet-stream",
        "topic": digest(private_key + note.path)[:32],  # It replaces one that is still on its way.
        "ttl": str(_KEPT_SECONDS),
        "urgency": "high",  # Or a dozing phone would hold it back.
    }
    return Post(browser.endpoint, headers, _encrypt(msgspec.json.encode(message), browser.keys))


def _encrypt(message: bytes, keys: Keys) -> bytes:
    encrypted: bytes = http_ece.encrypt(
        message,
        private_key=ec.generate_private_key(ec.SECP256R1()),
        dh=b64urldecode(keys.p256dh.encode()),
        auth_secret=b64urldecode(keys.auth.encode()),
    )
    return encrypted


@lru_cache(16)
def _signature(private_key: str, audience: str, period: int) -> str:
    claims = {"aud": audience, "sub": _CONTACT, "exp": (period + 2) * _SIGNATURE_SECONDS}
    return str(Vapid.from_pem(private_key.encode()).sign(claims)["Authorization"])
