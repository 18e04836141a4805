"""The API, previews and the doctor through a real TLS proxy."""

import pytest
import trio
from trio_websocket import ConnectionClosed, open_websocket_url

from claudex import settings
from claudex.actors.previews import TICKET_SECONDS, Previews
from claudex.cli import reach
from claudex.cli.gateway import running_server
from claudex.protocol.failures import Refusal
from claudex.remote import settings as remote_settings
from tests.support.api import Api
from tests.support.builds import Build
from tests.support.devices import pair, revoke
from tests.support.model import Step
from tests.support.proxy import behind_caddy
from tests.support.routes import ROUTES
from tests.support.socket_client import PATIENCE


@pytest.fixture
def caddy(world):
    with behind_caddy(world, host="127.0.0.1") as caddy:
        yield caddy


@pytest.fixture
def build(world, caddy):
    build = Build(world, caddy.server)
    build.do("A page")
    return build


def enter(caddy, device, build):
    """A client that holds a pass, and the ticket that it used."""
    ticket = device.post("/api/preview-tickets", url=build.get()["previewUrl"])["url"]
    visitor = caddy.client(caddy.preview_url)
    assert visitor.get(ticket).headers["location"] == "/"
    return visitor, ticket


def test_a_reply_streams_through_it(world, model):
    step = model.on("slow", Step("one two three", hold=1))
    with behind_caddy(world, "--live", host="127.0.0.1") as caddy:
        device = Api(caddy.url, token := pair(caddy.server).token)
        device.http = caddy.client(caddy.url, authorization=f"Bearer {token}")
        with device.sending("slow") as stream:
            stream.until("text.delta")
            step.release.set()
            assert stream.finish().text == "one two three"


def test_a_preview_needs_a_pass_which_ends_with_its_device_or_its_build(caddy, build):
    stranger, lost = caddy.client(caddy.preview_url), pair(caddy.server)
    visitor, ticket = enter(caddy, lost, build)
    assert "/__claudex/reporter.js" in visitor.get("/").text
    assert visitor.get("/styles.css").headers["cache-control"].startswith("private")
    assert visitor.get("/", headers={"origin": caddy.url}).status_code == 403
    assert visitor.get("/", headers={"service-worker": "script"}).status_code == 403
    assert visitor.post("/", content=b"x" * 1000).status_code == 501  # The site's own answer.
    assert stranger.get(ticket, follow_redirects=True).status_code == 401
    revoke(caddy.server, lost)
    assert visitor.get("/").status_code == 401

    visitor, _ = enter(caddy, device := pair(caddy.server), build)
    url = build.get()["previewUrl"]
    caddy.server.http.delete(build.path)
    assert visitor.get("/").status_code == 503
    for other in (url, f"{caddy.server.url}/"):
        assert device.http.post("/api/preview-tickets", json={"url": other}).status_code == 404


def test_the_previews_address_serves_no_route_and_its_origin_opens_none(caddy):
    owner = {"authorization": f"Bearer {caddy.server.token}"}
    there, here = caddy.client(caddy.preview_url, **owner), caddy.client(caddy.url, **owner)
    for route in ROUTES:
        path = route.path.replace("{", "").replace("}", "")
        assert there.request(route.method, path).status_code == 401
    assert here.get("/api/chats", headers={"origin": caddy.preview_url}).status_code == 403


async def test_revoking_closes_a_previews_socket(caddy, build):
    visitor, _ = enter(caddy, device := pair(caddy.server), build)
    cookie = "; ".join(map("=".join, visitor.cookies.items()))
    async with open_websocket_url(
        f"{caddy.preview_url.replace('https', 'wss')}/__claudex/socket",
        caddy.trust,
        extra_headers=[("cookie", cookie), ("origin", caddy.preview_url)],
    ) as socket:
        assert "version" in await socket.get_message()
        revoke(caddy.server, device)
        with trio.fail_after(PATIENCE), pytest.raises(ConnectionClosed):
            while True:
                await socket.get_message()


async def test_a_ticket_expires_and_a_new_pass_ends_the_browsers_last(autojump_clock):
    previews = Previews()
    late, first, second = (previews.issue_ticket(url, None) for url in "abc")
    old = previews.exchange(first, "")
    new = previews.exchange(second, old)
    assert (previews.admission_of(old), previews.admission_of(new).url) == (None, "c")
    await trio.sleep(TICKET_SECONDS + 1)
    assert previews.exchange(late, new) is None
    assert previews.admission_of(new)


async def test_the_doctor_names_what_is_wrong_with_the_proxy(world, caddy, monkeypatch, capsys):
    async def examined(**changes):
        chosen = settings.load(world.env | changes, env_file=world.root / "empty")
        return await reach.report(chosen, running_server(chosen)), capsys.readouterr().out

    async def assert_fix(words, **changes):
        healthy, printed = await examined(**changes)
        assert not healthy
        assert words in printed

    (world.root / "empty").touch()
    monkeypatch.setenv("no_proxy", "*")
    await assert_fix("CERTIFICATE_VERIFY_FAILED")
    monkeypatch.setenv("SSL_CERT_FILE", str(caddy.authority))
    healthy, printed = await examined()
    assert (healthy, printed.split("\n")[1]) == (True, "Other devices: ready")
    assert (await examined(CLAUDEX_TOKEN="another"))[0]
    await assert_fix("Restart it", CLAUDEX_PUBLIC_URL="https://127.0.0.1:1")
    for option, words in {
        "header_up Host other.example.test": "answers 403",
        "header_up Host localhost": "does not lead to Claudex's previews",
        "header_up -Upgrade": "does not pass WebSockets on",
    }.items():
        caddy.stop()
        caddy.start(option)
        await assert_fix(words)
    caddy.stop()
    await assert_fix("cannot be reached")


@pytest.mark.parametrize(
    ("given", "origin"),
    [
        (" HTTPS://Desk.Example.test/ ", "https://desk.example.test"),
        ("https://desk.example.test:443", "https://desk.example.test"),
        ("https://[::1]:8443", "https://[::1]:8443"),
    ],
)
def test_an_address_is_spelt_as_a_browser_would(given, origin):
    assert remote_settings.read({"CLAUDEX_PUBLIC_URL": given}).public_url == origin


@pytest.mark.parametrize(
    ("public", "preview", "words"),
    [
        ("http://a.test", "", "CLAUDEX_PUBLIC_URL must be https://HOST"),
        ("a.test", "", "must be https://HOST"),
        ("https://a.test/claudex", "", "no path"),
        ("https://me@a.test", "", "must be https://HOST"),
        ("https://*.a.test", "", "must be https://HOST"),
        ("https://a.test:70000", "", "must be https://HOST"),
        ("https://a.test", "https://A.test:443/", "another host or port"),
        ("", "https://a.test", "needs CLAUDEX_PUBLIC_URL"),
    ],
)
def test_a_bad_address_is_refused(public, preview, words):
    with pytest.raises(Refusal, match=words):
        remote_settings.read({"CLAUDEX_PUBLIC_URL": public, "CLAUDEX_PREVIEW_URL": preview})
