"""Pairing, listing and revoking, through the API."""

import httpx
import pytest
import trio
import zxingcpp
from PIL import Image, ImageOps
from trio_websocket import ConnectionClosed

from claudex.actors.devices import MAX_DEVICES, Devices
from claudex.protocol.failures import Refusal
from claudex.remote import pairings
from tests.remote.conftest import PUBLIC
from tests.support.api import Api
from tests.support.devices import pair, redeem, revoke
from tests.support.model import Step
from tests.support.socket_client import open_socket
from tests.support.world import eventually


def listed(server, device):
    found = [d for d in server.get("/api/devices")["devices"] if d["deviceId"] == device.device_id]
    return found[0] if found else None


def test_a_code_is_good_once_and_its_qr_code_holds_its_url(server):
    pairing = server.post("/api/pairings")
    assert pairing["url"] == f"{PUBLIC}/#pair={pairing['code']}"
    side, pixels = len(pairing["qr"]), bytes(255 * (c == "0") for c in "".join(pairing["qr"]))
    image = ImageOps.expand(Image.frombytes("L", (side, side), pixels), 4, 255)
    assert zxingcpp.read_barcode(ImageOps.scale(image, 4, Image.NEAREST)).text == pairing["url"]
    assert redeem(server, pairing["code"]).json().keys() == {"deviceId", "token"}
    assert redeem(server, pairing["code"]).status_code == 401


def test_a_device_does_all_but_pair_another(server):
    device = pair(server, " 太郎の\niPhone ")
    assert device.say("Hello").status == "completed"
    assert device.get("/api/devices")["current"] == device.device_id
    assert server.get("/api/devices")["current"] is None
    shown = listed(server, device)
    assert shown["name"] == "太郎の iPhone"
    assert shown["lastUsedAt"] > shown["createdAt"]
    assert device.http.post("/api/pairings").status_code == 403


def test_neither_a_code_nor_a_token_is_stored(server):
    code = server.post("/api/pairings")["code"]
    token = redeem(server, code).json()["token"]
    stored = b"".join(path.read_bytes() for path in server.data.rglob("*") if path.is_file())
    assert token.encode() not in stored
    assert code.encode() not in stored
    assert {path.stat().st_mode & 0o777 for path in server.data.glob("devices/*")} == {0o600}


@pytest.mark.parametrize(("name", "status"), [(" ", 400), ("x" * 101, 400), ("x" * 5000, 413)])
def test_a_bad_name_does_not_use_the_code_up(server, name, status):
    code = server.post("/api/pairings")["code"]
    assert redeem(server, code, name).status_code == status
    assert redeem(server, code).status_code == 200


def test_wrong_codes_lock_pairing_until_the_owner_makes_a_new_one(server):
    device, code = pair(server), server.post("/api/pairings")["code"]
    statuses = [redeem(server, "0000-0000-0000").status_code for _ in range(pairings.GUESSES + 1)]
    assert statuses == [401] * pairings.GUESSES + [429]
    assert redeem(server, code).status_code == 429
    assert listed(device, device)
    pair(server)


def test_a_code_expires_and_so_does_a_lock_out():
    codes = pairings.Pairings()
    old, new = codes.begin(0), codes.begin(100)
    for _ in range(pairings.GUESSES):
        with pytest.raises(Refusal, match="wrong, used or expired"):
            codes.redeem(old, pairings.SECONDS)
    with pytest.raises(Refusal, match="Wait 1 s"):
        codes.redeem(new, pairings.SECONDS + pairings.GUESS_SECONDS - 0.5)
    codes.redeem(new, pairings.SECONDS + pairings.GUESS_SECONDS)


@pytest.mark.parametrize(
    "typed",
    [
        str.lower,
        lambda code: f" {code.replace('-', ' ')}\n",
        lambda code: code.replace("0", "O").replace("1", "l"),
        lambda code: "".join(chr(ord(c) + 0xFEE0) for c in code),  # At full width.
    ],
)
def test_a_code_counts_however_it_is_typed(typed):
    codes = pairings.Pairings()
    for _ in range(20):
        codes.redeem(typed(code := codes.begin(0)), 1)
    with pytest.raises(Refusal):
        codes.redeem(code, 1)


async def test_revoking_closes_a_devices_sockets_and_no_others(server):
    lost, kept = pair(server), pair(server)
    async with open_socket(lost) as first, open_socket(lost) as second, open_socket(kept) as other:
        assert listed(server, lost)["connected"]
        revoke(server, lost)
        for client in (first, second):
            with pytest.raises(ConnectionClosed) as closed:
                await client.until("device.revoked")
            assert closed.value.reason.code == 4401
        await other.until("device.revoked", deviceId=lost.device_id)
    assert not listed(kept, lost)
    assert server.http.delete(f"/api/devices/{lost.device_id}").status_code == 404


def test_a_device_can_revoke_itself(server):
    revoke(device := pair(server), device)
    assert device.http.get("/api/chats").status_code == 401


def test_revoking_cuts_a_stream_off_and_the_turn_goes_on(world, live):
    step = world.model.on("slow", Step("one two three", hold=1))
    with (device := pair(live)).sending("slow") as stream:
        stream.until("text.delta")
        revoke(live, device)
        with pytest.raises(httpx.TransportError):
            stream.finish()
    step.release.set()
    eventually(lambda: live.turns()[0]["status"] == "completed")


def test_a_restart_keeps_devices_and_revocations_and_passes_over_a_damaged_file(world, demo):
    kept, lost = pair(demo), pair(demo)
    revoke(demo, lost)
    demo.kill()
    (world.data / "devices/damaged.json").write_text("{")
    again = world.serve()
    assert [d["deviceId"] for d in Api(again.url, kept.token).get("/api/devices")["devices"]] == [
        kept.device_id
    ]
    assert Api(again.url, lost.token).http.get("/api/chats").status_code == 401
    assert "damaged.json cannot be read" in again.log.read_text()


async def test_a_revocation_is_heard_before_it_returns_and_makes_room(tmp_path):
    devices, heard = Devices(tmp_path / "devices"), []

    async def hear(device_id):
        await trio.lowlevel.checkpoint()
        heard.append((device_id, devices.is_paired(device_id)))

    devices.on_revoked(hear)
    added = [await devices.add("Phone") for _ in range(MAX_DEVICES)]
    with pytest.raises(Refusal, match="Revoke one first"):
        await devices.add("One more")
    await devices.revoke(added[0][0])
    assert heard == [(added[0][0], False)]
    await devices.add("One more")
