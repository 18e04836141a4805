"""Pairing a device through the API."""

import httpx

from tests.support.api import Api


def redeem(server, code, name="Phone"):
    body = {"code": code, "name": name}
    return httpx.post(f"{server.url}/api/devices", json=body, trust_env=False, verify=False)


def pair(server, name="Phone"):
    """A client that is a newly paired device."""
    answer = redeem(server, server.post("/api/pairings")["code"], name)
    assert answer.status_code == 200, answer.text
    device = Api(server.url, answer.json()["token"])
    device.device_id = answer.json()["deviceId"]
    return device


def revoke(server, device):
    answer = server.http.delete(f"/api/devices/{device.device_id}")
    assert answer.status_code == 200, answer.text
