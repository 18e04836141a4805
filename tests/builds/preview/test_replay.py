import httpx
import pytest

from claudex.builds.preview import live, replay

BIG = bytes(range(256)) * 4_000


@pytest.fixture
async def client(tmp_path, nursery):
    site = tmp_path / "site"
    (site / "about").mkdir(parents=True)
    (site / "index.html").write_text("home")
    (site / "about" / "index.html").write_text("about")
    (site / "café.js").write_text("code")
    (site / "big.png").write_bytes(BIG)
    (tmp_path / "beside.txt").write_text("private")
    listener = await live.listen(None)
    url = f"http://127.0.0.1:{listener.socket.getsockname()[1]}"
    nursery.start_soon(replay.serve_site, listener, site)
    async with httpx.AsyncClient(base_url=url, trust_env=False) as client:
        yield client


@pytest.mark.parametrize(
    ("path", "text", "kind"),
    [
        ("/", "home", "text/html"),
        ("/about/?from=home", "about", "text/html"),
        ("/a/routers/path", "home", "text/html"),
        ("/café.js", "code", "/javascript"),
    ],
)
async def test_files_and_a_routers_paths_are_served(client, path, text, kind):
    answer = await client.get(path)
    assert (answer.status_code, answer.text) == (200, text)
    assert kind in answer.headers["content-type"]


async def test_a_large_file_and_its_head_share_a_connection(client):
    head = await client.head("/big.png")
    assert (head.content, head.headers["content-length"]) == (b"", str(len(BIG)))
    assert (await client.get("/big.png")).content == BIG


@pytest.mark.parametrize("path", ["/gone.js", "/%2e%2e/beside.txt", "/%00.js", f"/{'a' * 999}.js"])
async def test_nothing_else_is(client, path):
    assert (await client.get(path)).status_code == 404


async def test_it_is_only_read_and_only_as_loopback(client):
    assert (await client.post("/", content="x")).status_code == 405
    assert (await client.get("/", headers={"host": "example.com"})).status_code == 403
