"""The model relay and the egress proxy, called from inside bubblewrap."""

import base64
import hashlib
import io
import json
import ssl
import subprocess
import tarfile
from contextlib import ExitStack

import pytest
import trio

from claudex.protocol.machine import Spawn
from claudex.sandbox import keyring, kinds
from tests.sandbox.rig import Recorder, as_engine, ask, output, put, sh, website
from tests.support.model import Step

NAMES = ("localhost", "registry.test", "model.test", "platform.claude.com", "auth.openai.com")
CALL = """
import http.client, os, sys
from urllib.parse import urlsplit
relay = urlsplit(sys.argv[1] or os.environ["ANTHROPIC_BASE_URL"])
connection = http.client.HTTPConnection(relay.netloc)
for line in sys.argv[2:]:
    method, target, *body = line.split(" ", 2)
    connection.request(method, target, *body, headers={"Authorization": "mine", "Host": "other"})
    response = connection.getresponse()
    print(response.status, flush=True)
    for line in response:
        print(line.decode().strip(), flush=True)
    response.close()
"""


def calls(sandbox, *lines, relay=""):
    return Spawn((sandbox.python, "-c", CALL, relay, *lines), sandbox.workspace)


@pytest.fixture
def authority(world):
    """A CA file, and a server's context with its certificate for all of NAMES."""

    def issue(name, *options):
        argv = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        argv += ["-nodes", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*argv, *options], cwd=world.home, check=True, capture_output=True)

    issue("ca", "-addext", "keyUsage=keyCertSign")
    names = ",".join(f"DNS:{name}" for name in NAMES)
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:false"]
    issue("site", *signed, "-addext", f"subjectAltName={names}")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(world.home / "site.pem", world.home / "site.key")
    return str(world.home / "ca.pem"), context


@pytest.fixture
def proxy(authority):
    """The user's proxy. It answers for every host itself, so nothing leaves."""

    class Intercepting(Recorder):
        def do_CONNECT(self):
            self.server.seen.append((self.command, self.path, self.headers))
            self.send_response(200)
            self.end_headers()
            with authority[1].wrap_socket(self.connection, server_side=True) as secure:
                Recorder(secure, self.client_address, self.server)

    with website(handler=Intercepting) as server:
        yield server


def publish(server, url):
    manifest = {"name": "oven", "version": "1.0.0"}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in {
            "package.json": json.dumps(manifest),
            "index.js": "console.log(7)",
        }.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    dist = {"tarball": f"{url}/oven.tgz", "shasum": hashlib.sha1(packed.getvalue()).hexdigest()}
    listing = {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest | {"dist": dist}}}
    server.pages |= {"/oven": json.dumps(listing).encode(), "/oven.tgz": packed.getvalue()}


@pytest.mark.parametrize("kind", kinds.KINDS)
@pytest.mark.parametrize("way", ["http", "https", "proxy"])
async def test_npm_installs_from_the_users_registry(rig, world, authority, proxy, kind, way):
    world.env["NO_PROXY"] += ",localhost"
    if kind == "e2b":
        rig.with_e2b()
    with ExitStack() as stack:
        server, url, more = proxy, "https://registry.test", f"https-proxy={proxy.url}"
        if way != "proxy":
            server = stack.enter_context(website(authority[1] if way == "https" else None))
            url, more = server.url.replace("s://127.0.0.1", "s://localhost"), ""
        publish(server, url)
        login = f"{url.partition(':')[2]}/:_authToken=npm-secret"
        put(world.home / ".npmrc", f"registry={url}\ncafile={authority[0]}\n{login}\n{more}")
        sandbox = await rig.sandbox(kind)
        install = "echo {} >package.json; npm install --no-audit --fetch-retries=0 oven >&2"
        assert await sh(sandbox, f"{install} && node node_modules/oven") == "7\n"
    assert "npm-secret" not in await sh(sandbox, "env")
    assert not any("authorization" in headers for _, _, headers in server.seen)


async def test_a_registry_with_a_password_is_explained_and_kept_out(rig, world):
    put(world.home / ".npmrc", "registry=https://me:npm-secret@registry.test/")
    assert "holds a password" in (await kinds.node_problem(rig.host_info)).message
    assert "npm-secret" not in await sh(await rig.sandbox("bubblewrap"), "env")


async def test_the_relay_signs_only_what_is_below_the_endpoint(world, walled):
    with website() as endpoint, website() as other:
        world.env["ANTHROPIC_BASE_URL"] = f"{endpoint.url}/base/?tenant=1"
        refused = ["GET /v1", "GET /model/../x", "GET /model/%2e%2e/x", "TRACE /model/v1"]
        refused += [f"GET {other.url}/model/v1", "POST /modelling body"]
        said = await as_engine(walled, "claude", calls(walled, *refused, "GET /model/v1?beta=true"))
    assert said.splitlines()[::2] == ["404"] * len(refused) + ["200"]
    ((_, path, headers),) = endpoint.seen
    assert path == "/base/v1?tenant=1&beta=true"
    assert (headers["x-api-key"], headers["authorization"]) == ("dummy-key", None)
    assert headers["host"] == endpoint.url.removeprefix("http://")
    assert not other.seen


async def test_the_relay_is_only_for_the_engines_process(walled):
    async with walled.engine("claude") as site:
        printed = await output(site.launcher, Spawn(("printenv", "ANTHROPIC_BASE_URL"), "/"))
        call = calls(walled, "GET /", relay=printed.strip())
        assert (await output(site.launcher, call)).startswith("404")
        async with site.launcher(Spawn(("cat",), "/")):
            with pytest.raises(AssertionError, match="ConnectionRefusedError"):
                await output(walled.start, call)


async def test_the_relay_streams_and_hangs_up_when_its_caller_does(walled, model):
    step = model.on("slowly", Step("FIRST second", hold=1))
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "slowly"}]}
    call = calls(walled, f"POST /model/v1/messages {json.dumps(body)}")
    stop = Spawn(("sh", "-c", '"$@" & read _; kill $!; cat', "sh", *call.argv), "/")
    with trio.fail_after(30):
        async with walled.engine("claude") as site, site.launcher(stop) as process:
            heard = b""
            while b"FIRST" not in heard:
                heard += await process.stdout.receive_some()
            assert not step.hung_up.is_set()
            await process.stdin.send_all(b"\n")
            assert await trio.to_thread.run_sync(step.hung_up.wait, 20)


async def test_the_relay_uses_the_users_proxy_and_checks_certificates(
    world, walled, authority, proxy
):
    world.env["ANTHROPIC_BASE_URL"] = "https://model.test"
    world.env["HTTPS_PROXY"] = proxy.url.replace("//", "//me:pass@")
    call = calls(walled, "GET /model/v1")
    assert (await as_engine(walled, "claude", call)).startswith("502")
    world.env["NODE_EXTRA_CA_CERTS"] = authority[0]
    assert await as_engine(walled, "claude", call) == "200\nreached\n"
    *_, (_, target, tunnel), (_, _, inner) = proxy.seen
    assert (target, inner["x-api-key"]) == ("model.test:443", "dummy-key")
    assert tunnel["proxy-authorization"] == f"Basic {base64.b64encode(b'me:pass').decode()}"


async def test_a_helpers_key_is_renewed_during_a_run(world, walled, monkeypatch):
    monkeypatch.setattr(keyring, "_FRESH_SECONDS", 0)
    del world.env["ANTHROPIC_API_KEY"]
    world.configure_claude(apiKeyHelper="printf x >>count; cat count")
    with website() as endpoint:
        world.env["ANTHROPIC_BASE_URL"] = endpoint.url
        await as_engine(walled, "claude", calls(walled, "GET /model/a", "GET /model/b"))
    first, second = (headers["x-api-key"] for _, _, headers in endpoint.seen)
    assert second == f"{first}x"


async def test_a_native_cli_refreshes_its_own_login(rig, world, model, authority, proxy, provider):
    rig.drop_keys()
    login = rig.subscribe(provider)
    stale = login.read_text().replace("4102444800000", "1000").replace("2099-", "2020-")
    login.write_text(stale)
    fresh = {"access_token": "fresh-login", "refresh_token": "fresh-refresh", "expires_in": 9000}
    answer = json.dumps(fresh | {"scope": "user:inference"}).encode()
    proxy.pages |= {"/v1/oauth/token": answer, "/oauth/token": answer}
    world.env |= {"HTTPS_PROXY": proxy.url}
    world.env |= dict.fromkeys(("NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"), authority[0])
    await ask(await rig.sandbox("native"), provider, "one")
    assert model.last.headers["authorization"] == "Bearer fresh-login"
    assert "fresh-refresh" in login.read_text()


async def test_no_process_reaches_a_vendors_sign_in(world, walled, proxy):
    source = """
import http.client, os
connection = http.client.HTTPConnection(os.environ["https_proxy"].removeprefix("http://"))
connection.request("CONNECT", "auth.openai.com:443")
print(connection.getresponse().status, end="")
"""
    world.env["HTTPS_PROXY"] = proxy.url
    knock = Spawn((walled.python, "-c", source), "/")
    assert await as_engine(walled, "codex", knock) == "403"
    assert await output(walled.start, knock) == "403"
