"""The filler's parts, each alone: finding slots, checking files, and asking the two services."""

import base64
import io

import pytest
import trio
from PIL import Image

from claudex.builds import templates
from claudex.builds.pictures import generation, openverse, slots, storage
from claudex.builds.pictures import settings as image_settings
from claudex.builds.pictures.pace import Paces
from claudex.builds.pictures.records import Slot
from claudex.protocol.failures import Refusal
from claudex.sandbox.network.route import Route
from tests.support.outside import Double, ImageEndpoint, Openverse, picture

BREAD = Slot("s1", "Loaves of bread cooling on a rack", "landscape")


def found(path, text):
    return [(s.description, s.shape, s.keywords) for s in slots.declared(path, text.encode())]


def refusal(function, *args, **keywords):
    with pytest.raises(Refusal) as caught:
        function(*args, **keywords)
    return caught.value


def test_slots_are_found_in_a_page_as_a_browser_reads_it():
    page = """\ufeff<!-- <div class="image-slot" aria-label="Old"></div> -->\r
      <DIV aria-label='Tea &amp;\r\n  "cake" > 点心' data-shape=wide class="big image-slot"></DIV>
      <div class="image-slot" data-shape="oval" data-keywords="rye" aria-label="Rye"></div>
      <div class="image-slots" aria-label="No"></div><div class="image-slot" aria-label=" "></div>
      <![odd]>"""
    assert found("a.html", page) == [
        ('Tea & "cake" > 点心', "wide", ""),
        ("Rye", "landscape", "rye"),
    ]


def test_slots_are_found_in_tsx_where_they_are_plain_strings():
    source = r"""
      const LIST = [{ shape: "square", description: 'Baker\'s caf\u00e9', keywords: "cafe" }];
      const CARD = { title: "No", description: "Not a picture" };
      // <ImageSlot shape="wide" description="Commented" />
      export const Menu = () => <>
        {/* <ImageSlot shape="wide" description="Commented too" /> */}
        <ImageSlot
          description="Salt &amp; rye > wheat" shape="portrait" />
        {open && <ImageSlot shape={"wide"} description={`Oven`} className={x ? "a" : "b"} />}
        <ImageSlot shape="wide" description={`Of ${name}`} /><ImageSlot {...LIST[0]} />
      </>;"""
    assert found("Menu.tsx", source) == [
        ("Baker's café", "square", "cafe"),
        ("Salt & rye > wheat", "portrait", ""),
        ("Oven", "wide", ""),
    ]


@pytest.mark.parametrize("template", ["react", "static"])
def test_a_templates_own_slot_is_left_blank(template):
    files = {p: data for p, data in templates.files(template).items() if p.endswith(slots.SUFFIXES)}
    assert [s.status for path, data in files.items() for s in slots.declared(path, data)] == [
        "blank"
    ]


class TestStorage:
    @pytest.fixture
    def put(self, tmp_path):
        def put(data):
            kept = trio.run((place := storage.PictureStorage(tmp_path)).put, data, "uploads", "x")
            image = Image.open(io.BytesIO(place.path(kept.picture_id).read_bytes()))
            assert (image.format, image.size) == ("WEBP", (kept.width, kept.height))
            return image

        return put

    def test_a_phones_photo_is_turned_made_small_and_loses_its_place(self, put):
        exif = Image.Exif()
        exif[0x0112], exif[0x010F] = 6, "A phone"
        exif.get_ifd(0x8825)[1] = "N"
        image = put(picture((4000, 3000), kind="JPEG", exif=exif))
        assert (image.size, dict(image.getexif())) == ((1200, 1600), {})

    @pytest.mark.parametrize(
        ("mode", "colour", "kind", "pixel"),
        [
            ("RGBA", (0, 0, 0, 0), "PNG", (0, 0, 0, 0)),
            ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0, 255)),
            ("I;16", 0x8000, "PNG", (128, 128, 128, 255)),
            ("P", "blue", "GIF", (0, 0, 255, 255)),
        ],
    )
    def test_it_looks_the_same_whatever_it_was_saved_as(self, put, mode, colour, kind, pixel):
        image = put(picture((40, 30), colour, kind, mode)).convert("RGBA")
        assert (image.size, image.getpixel((9, 9))) == ((40, 30), pytest.approx(pixel, abs=4))

    def test_what_is_no_picture_is_refused_and_not_kept(self, put, tmp_path):
        for data in (b"", b"<svg xmlns='http://www.w3.org/2000/svg'/>", b"%PDF-1.7"):
            assert "not a JPEG" in str(refusal(put, data))
        assert "damaged" in str(refusal(put, picture()[:200]))
        assert refusal(put, picture((9000, 9000), 0, mode="1")).kind == "too_large"
        assert list(tmp_path.iterdir()) == []


class TestOpenverse:
    @pytest.fixture
    def service(self):
        with Openverse() as service:
            yield service

    @pytest.fixture
    def fetch(self, service, tmp_path):
        settings, place = image_settings.read(service.settings), storage.PictureStorage(tmp_path)
        return lambda slot=BREAD, known=(): trio.run(
            openverse.fetch, settings, Route({}), slot, place, known, Paces()
        )

    def test_a_search_widens_and_the_picture_comes_whole_with_its_credit(self, service, fetch):
        service.add("bread loaves upright", width=600, height=1200)
        key = service.add("bread loaves")
        got = fetch()
        assert service.searches == ["loaves bread cooling rack", "loaves bread"]
        assert (got.name, got.width, got.credit.licence) == (key, 1200, "CC BY 2.0")
        assert (got.credit.creator, got.credit.source_url) == (
            "A photographer",
            f"https://photos.example/{key}",
        )
        assert fetch(known={key}).credit.title == "bread loaves upright"

    def test_keywords_stand_for_a_description_in_another_language(self, service, fetch):
        service.add("bread", "cc0", creator=None, width=None, height=None)
        assert fetch(Slot("s", "焼きたてのパン", "wide", "Bread")).credit.licence == "CC0 2.0"

    @pytest.mark.parametrize("filters", [True, False])
    def test_only_what_may_be_used_and_can_be_credited_is_taken(self, service, fetch, filters):
        service.filters = filters
        for licence in ("by-nc", "by-nd", "by-sa", "by-nc-sa", "by-nc-nd"):
            service.add(f"loaves {licence}", licence)
        service.add("loaves mature", mature=True)
        service.add("loaves tiny", width=90, height=60)
        service.add("loaves scripted", foreign_landing_url="javascript:void(0)")
        assert refusal(fetch).kind == "not_found"
        assert {asked.path for asked in service.asked} == {"/v1/images/"}

    def test_a_file_that_is_gone_or_bad_gives_way_to_the_next(self, service, fetch):
        gone, bad, good = (service.add(f"loaves {number}") for number in range(3))
        answers = {gone: (424, {"detail": "Could not render"}), bad: (200, b"<html>")}
        service.instead = lambda asked: answers.get(asked.path.split("/")[3])
        assert fetch().name == good

    def test_a_file_is_bounded_in_place_and_size(self, service, fetch):
        service.add("loaves")
        with Double() as other:
            for kind, answer in {
                "elsewhere": (302, b"", ("location", other.url)),
                "too_large": (200, bytes(storage.MAX_BYTES + 1)),
            }.items():
                service.instead = lambda asked, answer=answer: "thumb" in asked.path and answer
                assert refusal(fetch).kind == kind
            assert other.asked == []

    def test_a_service_that_hangs_is_given_up(self, service, fetch, monkeypatch):
        monkeypatch.setattr(openverse, "SECONDS", 0.1)
        service.answering.clear()
        assert refusal(fetch).kind == "slow"

    def test_when_it_throttles_it_is_tried_again_but_not_for_ever(self, service, fetch):
        throttled, key = (429, {"detail": "Request was throttled."}), service.add("loaves")
        soon = (*throttled, ("Retry-After", 0))
        service.instead = lambda asked: len(service.asked) % 2 and soon
        assert fetch().name == key
        for answer, words, tries in (
            (soon, "throttled", 3),
            ((*throttled, ("X-RateLimit-Available-anon_sustained", 0)), "for the day", 1),
        ):
            service.asked.clear()
            service.instead = lambda asked, answer=answer: answer
            assert (words in str(refusal(fetch)), len(service.asked)) == (True, tries)


class TestGeneration:
    @pytest.fixture
    def service(self):
        with ImageEndpoint() as service:
            yield service

    @pytest.fixture
    def fetch(self, service, tmp_path):
        def fetch(slot=BREAD, **values):
            settings = image_settings.read(service.settings | values)
            return trio.run(
                generation.fetch, settings, Route({}), slot, storage.PictureStorage(tmp_path)
            )

        return fetch

    @pytest.mark.parametrize(
        ("model", "shape", "size"),
        [
            (None, "wide", (1024, 1024)),
            ("gpt-image-2.6-sunburst", "wide", (1536, 1024)),
            ("gpt-image-2.6-flare", "portrait", (1024, 1536)),
        ],
    )
    def test_each_family_of_models_is_asked_in_its_own_way(self, fetch, model, shape, size):
        made = fetch(Slot("s", "Bread", shape), **{"CLAUDEX_IMAGE_MODEL": model} if model else {})
        assert (made.source, made.name, made.width, made.height) == ("generated", "Bread", *size)

    def test_openai_cannot_be_chosen_without_a_model(self):
        values = {"CLAUDEX_IMAGE_URL": "https://api.openai.com/v1"}
        said = refusal(generation.require, image_settings.read(values), "generated")
        assert "CLAUDEX_IMAGE_MODEL" in str(said)
        generation.require(image_settings.read(values | {"CLAUDEX_IMAGE_MODEL": "x"}), "generated")

    def test_a_link_is_followed_only_to_the_endpoint_itself(self, service, fetch):
        def linking(url):
            service.instead = lambda asked: asked.body and (200, {"data": [{"url": url}]})

        inline = f"data:image/png;base64,{base64.b64encode(picture()).decode()}"
        for url in (f"{service.url}/files/made.png", "/files/made.png", inline):
            linking(url)
            assert fetch().width == 800
        with Double() as other:
            linking(other.url)
            assert ("Nothing was fetched" in str(refusal(fetch)), other.asked) == (True, [])
        linking("/expired.png")
        assert refusal(fetch).kind == "garbled"  # Not `refused`, which would not count.

    @pytest.mark.parametrize("data", [[], [{}], [{"b64_json": "%"}], [{"b64_json": "abc"}]])
    def test_an_answer_with_no_picture_is_a_refusal(self, service, fetch, data):
        service.instead = lambda asked: (200, {"data": data})
        assert refusal(fetch).kind in ("garbled", "bad_request")

    def test_an_address_that_is_none_is_a_refusal(self, fetch):
        assert refusal(fetch, CLAUDEX_IMAGE_URL="http://[127.0.0.1/v1").kind == "unreachable"

    def test_a_bad_key_is_reported_and_not_repeated(self, fetch):
        said = str(refusal(fetch, CLAUDEX_IMAGE_KEY="wrong-key"))
        assert ["Incorrect API key" in said, "wrong-key" in said] == [True, False]
