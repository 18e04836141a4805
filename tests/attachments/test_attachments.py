"""Attachments: checked by content on upload, and carried across a switch."""

import base64
import io
import random

import pytest
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def picture(size=(8, 8), kind="PNG", *, noise=False, **options):
    pixels = random.Random(0).randbytes(size[0] * size[1] * 3) if noise else None
    image = Image.frombytes("RGB", size, pixels) if noise else Image.new("RGB", size, "teal")
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def pdf(text=None, password=None, padding=0):
    def named(**fields):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in fields.items()})

    writer = PdfWriter()
    page = writer.add_blank_page(200, 200)
    if text:
        font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        page.update(named(Resources=named(Font=named(F=font))))
        (content := DecodedStreamObject()).set_data(f"BT /F 12 Tf ({text}) Tj ET".encode())
        page.replace_contents(content)
    if padding:
        writer.add_attachment("padding", bytes(padding))
    if password:
        writer.encrypt(password)
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


def texts(value):
    """Every text block in a request."""
    if isinstance(value, dict):
        return [value["text"]] if isinstance(value.get("text"), str) else texts([*value.values()])
    return [text for item in value for text in texts(item)] if isinstance(value, list) else []


def test_an_image_with_no_words_survives_a_restart_and_a_switch(
    world, live, model, provider, other
):
    """Field case 13."""
    heavy = picture((1450, 1450), noise=True)
    assert len(heavy) > 6_000_000
    records = [live.upload("사진 café.png", data).json() for data in (heavy, picture((9000, 90)))]
    assert [(record["name"], record["shrunk"]) for record in records] == [
        ("사진 café.png", True)
    ] * 2
    kept = [live.http.get(f"/api/attachments/{r['attachmentId']}").content for r in records]
    assert len(base64.b64encode(kept[0])) < 5_000_000
    assert Image.open(io.BytesIO(kept[1])).size == (2000, 20)
    ids = [record["attachmentId"] for record in records]
    assert live.say("", provider, attachments=ids).status == "completed"
    assert live.get("/api/chats/c")["title"] == "사진 café.png"
    live.close()
    again = world.serve("--live")
    assert [again.say("plain text", engine).status for engine in (other, provider)] == [
        "completed"
    ] * 2
    for request in model.received:
        assert (
            request.raw.count('"image"' if request.provider == "claude" else '"input_image"') == 2
        )
        assert "사진 café.png" in request.raw
        assert all(text.strip() for text in texts(request.body))


def test_text_and_pdfs_cross_a_switch_in_the_form_that_each_engine_takes(live, model):
    notes = live.upload("notes.txt", "\ufeff$5 for @漢字\r\n".encode()).json()
    paper = live.upload("paper.pdf", pdf("PDF-WORDS")).json()
    assert paper["limits"] == {"codex": "text_only"}
    live.say("read these", attachments=[notes["attachmentId"], paper["attachmentId"]])
    assert base64.b64encode(pdf("PDF-WORDS")).decode() in model.last.raw
    assert live.say("and you?", "codex").notices == ["attachment"]
    assert "PDF-WORDS" in model.last.raw
    assert all(":]\n$5 for @漢字\r\n" in request.dialogue[0][1] for request in model.received)


def test_a_tall_screenshot_reaches_each_engine_in_pieces(live, model):
    tall = live.upload("scroll.png", picture((100, 5000))).json()
    live.say("read it", attachments=[tall["attachmentId"]])
    assert (tall["pieces"], model.last.raw.count('"image/png"')) == (3, 3)
    live.say("and you?", "codex")
    assert model.last.raw.count('"input_image"') == 3


def test_codex_is_not_sent_a_pdf_without_text(demo):
    scan = demo.upload("scan.pdf", pdf()).json()
    assert scan["limits"] == {"codex": "refused"}
    body = {
        "chatId": "c",
        "message": "hi",
        "provider": "codex",
        "attachments": [scan["attachmentId"]],
    }
    refused = demo.http.post("/api/chat", json=body)
    assert (refused.status_code, "scan.pdf" in refused.text) == (400, True)


def test_what_cannot_be_sent_is_refused_on_upload(demo):
    """Field case 13."""
    files = {
        ("paper.png", pdf("x")): (400, "is a PDF, not an image"),
        ("cut.png", picture((99, 99), noise=True)[:9000]): (400, "cannot be read"),
        ("words.png", b"just words"): (400, "is not a PNG"),
        ("program", b"\x7fELF\0\0"): (400, "is not a PNG"),
        ("empty.txt", b""): (400, "is empty"),
        ("cut.pdf", pdf("x")[:200]): (400, "cannot be read"),
        ("locked.pdf", pdf("x", password="p")): (400, "no password"),
        ("huge.txt", b"x" * 25_000_001): (413, "25 MB"),
    }
    for (name, data), (status, words) in files.items():
        response = demo.upload(name, data)
        assert (response.status_code, words in response.text) == (status, True), name


def test_the_content_decides_the_type(demo):
    turned = Image.Exif()
    turned[0x0112] = 6
    files = {
        ("really.png", picture(kind="JPEG")): "image/jpeg",
        ("old.bmp", picture(kind="BMP")): "image/png",
        ("phone.jpg", picture((20, 10), "JPEG", exif=turned)): "image/jpeg",
        ("logo.svg", b"<svg onload='alert(1)'/>"): "text/plain",
        ("cars.txt", b"BMW and others, in a list of some length"): "text/plain",
    }
    for (name, data), media_type in files.items():
        record = demo.upload(name, data).json()
        fetched = demo.http.get(f"/api/attachments/{record.get('attachmentId')}")
        assert fetched.headers["content-type"] == media_type, record
        if name == "phone.jpg":
            assert Image.open(io.BytesIO(fetched.content)).size == (10, 20)


@pytest.mark.parametrize("shared", [False, True])
def test_an_attachment_goes_with_the_last_chat_that_holds_it(demo, shared):
    key = demo.upload("a.txt", b"a").json()["attachmentId"]
    for chat in ("c", "d")[: 1 + shared]:
        demo.say("hi", chat=chat, attachments=[key])
    demo.http.delete("/api/chats/c")
    assert demo.http.get(f"/api/attachments/{key}").status_code == (200 if shared else 404)


def test_a_message_that_would_be_too_large_once_encoded_is_refused(demo):
    padded = demo.upload("big.pdf", pdf("Words", padding=22_000_000)).json()
    body = {"chatId": "c", "message": "see", "attachments": [padded["attachmentId"]]}
    refused = demo.http.post("/api/chat", json=body | {"provider": "claude"})
    assert (refused.status_code, "21 MB" in refused.text) == (413, True)
    assert demo.say("see", "codex", attachments=body["attachments"]).status == "completed"
