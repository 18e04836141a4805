"""The speech routes, with the real library and a real model."""

import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from claudex import settings
from tests.speech.voice import (
    RATE,
    model_folder,
    silence,
    spoken,
    transcribe,
    wav,
    without_the_extra,
    workers,
)
from tests.support.world import World, alive, eventually

WISH = "Please add a gallery to the page."  # The tiny model is sure of "gallery".


def status_when(server, check):
    return eventually(lambda: check(status := server.get("/api/speech")) and status, 120)


def load(server):
    server.post("/api/speech")
    return status_when(server, lambda status: status["state"] in ("ready", "off"))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One server and its worker, for the tests that leave both as they were."""
    world = World(tmp_path_factory.mktemp("world"))
    world.env["CLAUDEX_SPEECH_MODEL"] = str(model_folder())
    world.server = world.serve()
    yield world
    world.close()


def test_speech_becomes_text_in_another_process_and_is_not_kept(shared):
    samples = spoken(WISH)
    heard = transcribe(shared.server, wav(samples)).json()
    assert "gallery" in heard["text"]
    assert heard["seconds"] == pytest.approx(len(samples) / 2 / RATE, abs=0.02)
    kept = b"".join(path.read_bytes() for path in shared.root.rglob("*") if path.is_file())
    assert samples[20_000:20_100] not in kept
    assert b"gallery" not in kept
    (worker,) = workers(shared.server)
    assert worker.environ()["ORT_DISABLE_TELEMETRY"] == "1"
    assert shared.model.received == []


@pytest.mark.parametrize(
    ("language", "voice", "phrases", "script"),
    [
        ("zh", "cmn-latn-pinyin", ["xie4 xie4 da4 jia1", "ni3 hao3"], "[\u4e00-\u9fff]"),
        ("ja", "ja", ["おはよう ございます", "おねがい します"], "[\u3040-\u30ff]"),
    ],
)
def test_a_named_language_is_written_in_its_script(shared, language, voice, phrases, script):
    """The test model cannot make out espeak-ng's words in these languages, and may give none."""
    clips = (wav(spoken(phrase, voice)) for phrase in phrases)
    heard = [transcribe(shared.server, clip, language=language).json()["text"] for clip in clips]
    assert re.search(script, "".join(heard))


@pytest.mark.parametrize(
    "samples", [b"", silence(5), random.Random(0).randbytes(100_000)], ids=["none", "quiet", "hiss"]
)
def test_where_nobody_speaks_there_are_no_words(shared, samples):
    assert transcribe(shared.server, wav(samples)).json()["text"] == ""


@pytest.mark.parametrize(
    ("audio", "query", "status", "words"),
    [
        (b"", {}, 400, "not a WAV file"),
        (b"not sound\n" * 99, {}, 400, "not a WAV file"),
        (wav(silence(1))[:30], {}, 400, "not a WAV file"),
        (wav(silence(1), rate=1), {}, 413, "at most 120 seconds"),
        (wav(silence(121)), {}, 413, "at most 120 seconds"),
        (bytes(25_000_001), {}, 413, "at most 25 MB"),
        (wav(silence(1)), {"language": "English"}, 400, "en, zh or ja"),
    ],
    ids=["empty", "text", "cut", "slow", "long", "large", "language"],
)
def test_bad_audio_is_refused_and_the_worker_lives_on(shared, audio, query, status, words):
    load(shared.server)
    before = workers(shared.server)
    refused = transcribe(shared.server, audio, **query)
    assert (refused.status_code, words in refused.text) == (status, True)
    assert transcribe(shared.server, wav(silence(1))).json() == {"text": "", "seconds": 1}
    assert workers(shared.server) == before


def test_a_chat_does_not_wait_for_speech_and_a_dead_worker_is_replaced(demo):
    assert (demo.get("/api/speech")["state"], workers(demo)) == ("off", [])
    load(demo)
    (worker,) = workers(demo)
    worker.suspend()
    with ThreadPoolExecutor(9) as pool:
        # One more than may wait, so that its refusal shows that the others are waiting.
        clips = [pool.submit(transcribe, demo, wav(silence(9))) for _ in range(9)]
        try:
            eventually(lambda: any(clip.done() for clip in clips), 60)
            assert demo.say("hello").status == "completed"
        finally:
            worker.kill()
    messages = sorted(clip.result().json()["error"]["message"][:24] for clip in clips)
    assert messages == ["The speech process ended"] * 8 + ["Too much speech is waiti"]
    assert transcribe(demo, wav(silence(1))).status_code == 200
    if psutil.LINUX:
        mapped = {each.path for each in psutil.Process(demo.process.pid).memory_maps()}
        assert not any("ctranslate2" in path for path in mapped)


def test_an_idle_worker_ends(world):
    world.env["CLAUDEX_IDLE_SECONDS"] = "0.2"
    server = world.serve()
    assert transcribe(server, wav(silence(1))).status_code == 200
    eventually(lambda: not workers(server))
    assert server.get("/api/speech")["state"] == "off"


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_worker_that_is_busy_ends_with_the_server(world, hub, ending):
    server = world.serve()
    server.post("/api/speech")
    status_when(server, lambda status: status["done"])
    (worker,) = workers(server)
    getattr(server.process, ending)()
    eventually(lambda: not alive([worker]))


def test_a_download_shows_progress_can_be_cancelled_and_is_made_once(world, hub):
    server = world.serve()
    server.post("/api/speech")
    size = sum(map(len, hub.files.values()))
    halfway = status_when(server, lambda s: s["done"] > 10_000_000 and s["total"] == size)
    assert (halfway["state"], halfway["done"] < size) == ("downloading", True)
    assert server.http.delete("/api/speech").json()["state"] == "off"
    eventually(lambda: not workers(server))
    assert list(world.home.rglob("*.incomplete"))
    hub.release.set()
    assert load(server)["state"] == "ready"
    assert not list(world.home.rglob("*.incomplete"))
    server.http.delete("/api/speech")
    hub.asked.clear()
    assert load(server)["state"] == "ready"
    assert hub.asked == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("base", "The speech model base could not be downloaded"),
        ("huge", "neither a folder nor one of tiny.en, tiny,"),
        ("./nowhere", "nowhere is not a faster-whisper model: it has no config.json"),
        ("cut", "cut could not be loaded"),
    ],
)
def test_a_model_that_cannot_be_had_is_named(world, hub, name, words):
    shutil.copytree(model_folder(), world.root / "cut")
    (world.root / "cut/model.bin").write_bytes(hub.files["model.bin"][:1000])
    world.env["CLAUDEX_SPEECH_MODEL"] = name
    server = world.serve()
    refused = transcribe(server, wav(silence(1)))
    assert (refused.status_code, words in refused.text) == (503, True), refused.text
    assert words in server.get("/api/speech")["error"]["message"]


def test_without_the_extra_the_refusal_says_how_to_get_it(world):
    server = world.serve(program=without_the_extra())
    for refused in (server.http.post("/api/speech"), transcribe(server, wav(silence(1)))):
        assert (refused.status_code, "pip install '.[voice]'" in refused.text) == (400, True)
    assert workers(server) == []


def test_the_default_model_is_one_that_the_library_knows(tmp_path):
    from faster_whisper import available_models

    (tmp_path / "empty").touch()
    assert settings.load({}, env_file=tmp_path / "empty").speech.model in available_models()
