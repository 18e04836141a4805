"""A small file never costs much, and its decoding holds up nothing."""

import io
import socket
import struct
import time
import zlib

import psutil
import pytest
import trio
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject

from claudex.attachments import decoder, intake
from claudex.attachments.faults import Unreadable
from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from tests.attachments.test_attachments import pdf, picture
from tests.support.rig import clock, closed_rig, rig, settle  # noqa: F401

# ruff: noqa: F811


def blank_png(side, bits=1, colour=0):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    packer, row = zlib.compressobj(1), bytes(1 + side * bits * (4 if colour == 6 else 1) // 8)
    pixels = b"".join(packer.compress(row) for _ in range(side)) + packer.flush()
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, bits, colour, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def slow_pdf():
    """Of some 30 kB, whose text takes minutes to extract."""
    writer = PdfWriter(clone_from=io.BytesIO(pdf("x")))
    (content := DecodedStreamObject()).set_data(b"BT /F 9 Tf (word) Tj ET\n" * 50_000)
    writer.pages[0].replace_contents(content.flate_encode())
    for _ in range(99):
        writer.add_page(writer.pages[0])
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


async def test_huge_dimensions_are_refused_and_the_largest_allowed_fit_the_bound():
    with pytest.raises(Refusal, match="more than 50 megapixels"):
        await intake.examine("blank.png", blank_png(13_000), [])
    assert (await intake.examine("blank.png", blank_png(7_000, 8, 6), [])).attachment.shrunk


async def test_a_webp_that_gets_no_memory_is_not_called_damaged():
    data = bytearray(picture((1, 1), "WEBP", lossless=True))
    data[21:25] = (2**28 - 1).to_bytes(4, "little")  # It now claims 16,384 pixels each way.
    with pytest.raises(Refusal, match=r"300 MB|50 megapixels"):
        await intake.examine("blank.webp", bytes(data), [])


async def test_decoding_is_bounded_in_memory_and_time(monkeypatch):
    with pytest.raises(Unreadable, match="cost"):
        await decoder.run(bytearray, 300_000_000)
    monkeypatch.setattr(decoder, "MAX_SECONDS", 1)
    with pytest.raises(Refusal, match="20 seconds or 300 MB"):
        await intake.examine("slow.pdf", slow_pdf(), [])


def test_an_upload_that_is_abandoned_ends_its_decoding(demo):
    data, url, gateway = slow_pdf(), demo.http.base_url, psutil.Process(demo.process.pid)
    head = (
        f"POST /api/attachments?name=slow.pdf HTTP/1.1\r\nHost: {url.host}:{url.port}\r\n"
        f"Authorization: {demo.http.headers['authorization']}\r\n"
        f"Content-Length: {len(data)}\r\n\r\n"
    )
    with socket.create_connection((url.host, url.port)) as client:
        client.sendall(head.encode() + data)
        while not (workers := gateway.children()):
            time.sleep(0.01)
    assert not psutil.wait_procs(workers, timeout=decoder.MAX_SECONDS / 2)[1]


class TestPickedFiles:
    @pytest.fixture
    def pick(self, tmp_path, monkeypatch):
        """The fields of a prompt whose file is decoded only once `self.decoded` is set."""

        async def run(function, *arguments):
            await self.decoded.wait()
            return function(*arguments)

        self.decoded = trio.Event()
        monkeypatch.setattr(decoder, "run", run)
        (folder := tmp_path / "project").mkdir()
        (folder / "slow.pdf").write_bytes(pdf("Words"))
        return {"project": str(folder), "access": "read", "files": ("slow.pdf",)}

    async def test_the_chat_answers_and_stops_while_they_are_read(self, clock, rig, pick):
        async def send():
            with pytest.raises(Refusal, match="It was stopped"):
                await rig.begin("read it", **pick)

        await rig.send("one")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(send)
            await settle()
            assert (await rig.gateway.perform(c.GetChat("c")))["busy"]
            assert await rig.interrupt()
        chat = await rig.gateway.perform(c.GetChat("c"))
        assert (chat["busy"], len(chat["turns"])) == (False, 1)

    async def test_commands_meanwhile_keep_their_order(self, clock, rig, pick):
        first = c.Send("c", "first", "claude", request_id="r", **pick)
        later = [c.Enqueue("c", "second", "claude", **pick), c.Enqueue("c", "third", "claude")]
        async with trio.open_nursery() as nursery:
            for command in (first, first, *later):
                nursery.start_soon(rig.gateway.perform, command)
                await settle()
            self.decoded.set()
        await trio.sleep(5)
        turns = rig.query(
            "SELECT body ->> 'message', json_array_length(body, '$.attachments')"
            " FROM turns ORDER BY rowid"
        )
        assert turns == [("first", 1), ("second", 1), ("third", 0)]
