"""Files as phones, scanners and spreadsheets make them, and small ones that would cost much."""

import base64
import io
from pathlib import Path

import pytest
from PIL import Image, ImageChops
from pypdf import PdfReader, PdfWriter

from claudex.attachments import decoder, images, intake
from claudex.protocol.content import Binary, pieces
from claudex.protocol.failures import Refusal
from tests.attachments.test_attachments import pdf, picture


@pytest.fixture
def examine(monkeypatch):
    """Without the decoder's process, which has tests of its own."""

    async def run(function, *arguments):
        return function(*arguments)

    monkeypatch.setattr(decoder, "run", run)
    return lambda name, data: intake.examine(name, data, ["codex"])


def saved(image, kind="PNG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def seen(upload):
    """The images that a model is sent."""
    record = upload.attachment
    blob = upload.text.encode() if record.pieces > 1 else upload.data
    sent = pieces("", [record], {record.attachment_id: blob}, "claude")
    binaries = [piece for piece in sent if isinstance(piece, Binary)]
    found = [Image.open(io.BytesIO(base64.b64decode(each.base64))) for each in binaries]
    assert [each.media_type for each in binaries] == [Image.MIME[each.format] for each in found]
    return found


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("name\tcity\r\nRenée\t東京\r\n", "utf-16"),
        ("姓名,城市,金额\r\n张伟,北京,120\r\n王芳,上海,85\r\n", "gbk"),
        ("名前,都市,金額\r\n田中,東京,120\r\n鈴木,大阪①,85\r\n", "cp932"),
        ("name,city,price\r\nRenée,Zürich,12 €\r\nJosé,Málaga,8 €\r\n", "cp1252"),
        ("Name;Straße;Betrag\r\nMüller;Königsallee 4;12,50 €\r\n", "cp1252"),
        ("Имя;Город\r\nИван;Москва\r\n", "cp1251"),
        ("é", "utf-8-sig"),
        ("\x1b[31mfailed\x1b[0m ~{ab~}\n", "utf-8"),
    ],
)
async def test_a_text_is_the_same_however_it_was_saved(examine, text, encoding):
    assert (await examine("table.csv", text.encode(encoding))).data == text.encode()


async def test_a_scrolling_screenshot_keeps_every_pixel_in_pieces(examine):
    tall = Image.linear_gradient("L").resize((1170, 16_000))
    upload = await examine("scroll.png", data := saved(tall, compress_level=1))
    shown = seen(upload)
    assert (len(shown), upload.data, upload.attachment.tokens) == (9, data, 9 * 1600)
    for number, piece in enumerate(shown):
        wanted = tall.crop((0, number * 1900, 1170, min(16_000, number * 1900 + 2000)))
        assert piece.size == wanted.size
        assert not ImageChops.difference(piece.convert("L"), wanted).getbbox()


async def test_a_scan_keeps_all_its_pages(examine):
    first, *rest = [Image.new("L", (40, 60), shade) for shade in (0, 100, 200)]
    upload = await examine("scan.tif", saved(first, "TIFF", save_all=True, append_images=rest))
    assert [page.getpixel((5, 5))[0] for page in seen(upload)] == [0, 100, 200]
    with pytest.raises(Refusal, match="up to 20 as a TIFF"):
        await examine("scan.tif", saved(first, "TIFF", save_all=True, append_images=rest * 10))


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "pixel"),
    [
        ("I;16", 0x2000, "PNG", (32, 32, 32)),
        ("I;16B", 0x2000, "TIFF", (32, 32, 32)),
        ("F", 0.5, "TIFF", (127, 127, 127)),
        ("1", 1, "TIFF", (255, 255, 255)),
        ("LA", (32, 255), "PNG", (32, 32, 32)),
        ("P", "teal", "GIF", (0, 128, 128)),
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0)),
        ("RGB", "teal", "AVIF", (0, 128, 128)),
    ],
)
async def test_a_shrunk_picture_looks_as_it_did(examine, mode, colour, kind, pixel):
    upload = await examine("wide", saved(Image.new(mode, (2400, 24), colour), kind))
    (image,) = seen(upload)
    assert (image.size, upload.attachment.shrunk) == ((2000, 20), True)
    assert image.getpixel((999, 9))[:3] == pytest.approx(pixel, abs=4)


async def test_a_phones_photos_arrive_as_jpeg(examine):
    teal = Image.new("RGB", (64, 48), "teal")
    photos = {
        "IMG_1.HEIC": Path(__file__).with_name("teal.heic").read_bytes(),
        "IMG_2.jpg": saved(teal, "MPO", save_all=True, append_images=[teal]),
    }
    for name, data in photos.items():
        (image,) = seen(await examine(name, data))
        assert (image.format, image.size) == ("JPEG", (64, 48))
        assert image.getpixel((9, 9)) == pytest.approx((0, 128, 128), abs=4)


def test_shrinking_in_bands_leaves_no_seams():
    noise = Image.open(io.BytesIO(picture((2100, 1100), "BMP", noise=True)))
    banded = images._fit(noise, 2000)
    difference = ImageChops.difference(banded, noise.resize(banded.size))
    assert max(high for _, high in difference.getextrema()) <= 1


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-256"])
async def test_a_pdf_that_only_restricts_printing_is_kept_plain(examine, algorithm):
    writer = PdfWriter(clone_from=io.BytesIO(pdf("Balance")))
    writer.encrypt("", "the bank's", permissions_flag=0, algorithm=algorithm)
    writer.write(statement := io.BytesIO())
    upload = await examine("statement.pdf", statement.getvalue())
    kept = PdfReader(io.BytesIO(upload.data))
    assert (kept.is_encrypted, kept.pages[0].extract_text()) == (False, "Balance")
    assert (upload.text, upload.attachment.size) == ("Balance", len(upload.data))
