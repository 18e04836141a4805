"""`claudex pair` and `claudex devices`."""

import zxingcpp
from PIL import Image, ImageOps

from tests.support.devices import redeem

_HALVES = {" ": (255, 255), "▄": (255, 0), "▀": (0, 255), "█": (0, 0)}


def scan(text):
    lines = [line for line in text.splitlines() if line and set(line) <= _HALVES.keys()]
    pixels = bytes(_HALVES[cell][half] for line in lines for half in (0, 1) for cell in line)
    image = Image.frombytes("L", (len(lines[0]), 2 * len(lines)), pixels)
    return zxingcpp.read_barcode(ImageOps.scale(image, 4, Image.NEAREST)).text


def test_a_device_is_paired_by_the_printed_code_and_revoked_with_the_server_stopped(world):
    assert "No server is running" in world.run("pair").stderr
    world.env["CLAUDEX_PUBLIC_URL"] = "https://desk.example.test"
    server = world.serve()
    done = world.run("pair")
    assert scan(done.stderr) == done.stdout.strip()
    assert "can run commands as you" in done.stderr
    address, code = done.stdout.strip().split("/#pair=")
    assert address == "https://desk.example.test"
    device_id = redeem(server, code, "My\x1b[2J phone").json()["deviceId"]
    server.close()

    listed = world.run("devices").stdout
    assert listed.startswith(device_id) and listed.endswith("phone\n") and "\x1b" not in listed
    assert world.run("devices", "--revoke", device_id).returncode == 0
    again = world.run("devices", "--revoke", device_id)
    assert (again.returncode, again.stderr) == (1, "Error: There is no such device.\n")
