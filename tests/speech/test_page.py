"""The microphone on the page, with synthesised speech and a real model."""

import base64
import json
import re
import time

import pytest
from playwright.sync_api import expect

from tests.page.browser import Tab, chromium, new_profile
from tests.speech.voice import silence, spoken, wav, without_the_extra, workers
from tests.support.builds import COORDINATOR, Build, decision
from tests.support.devices import pair
from tests.support.proxy import behind_caddy

WISH = "Please add a gallery to the page."  # The tiny model is sure of "gallery".
SMALL_TALK = "How was your weekend?"
SLOW = 120_000  # For a model on a busy machine.
# The page's batches go by Date.now. This one stands still until a test moves it.
_CLOCK = "window.seconds = 0; Date.now = () => 1.8e12 + seconds * 1000"
_WATCH = """{
  const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  window.tracks = [];
  navigator.mediaDevices.getUserMedia = async (wanted) => {
    const stream = await open(wanted);
    window.recorded = 0;
    tracks.push(...stream.getTracks());
    return stream;
  };
  window.AudioWorkletNode = class extends AudioWorkletNode {
    constructor(context, ...rest) {
      super(context, ...rest);
      const count = ({ data }) => (recorded += data.length / context.sampleRate);
      this.port.addEventListener("message", count);
    }
  };
}"""
# On a busy machine Chromium's fake microphone drops moments of its sound. A buffer drops none.
_PLAY = """async (wav) => {
  const { buffer: bytes } = Uint8Array.from(atob(wav), (byte) => byte.charCodeAt(0));
  const buffer = await new OfflineAudioContext(1, 1, 48000).decodeAudioData(bytes);
  AudioContext.prototype.createMediaStreamSource = function () {
    const source = new AudioBufferSourceNode(this, { buffer });
    source.start();
    return source;
  };
}"""


def said(*sentences):
    return wav(*(silence(1.5) + spoken(text) for text in sentences), silence(3))


class Room(Tab):
    """A tab that hears `sentences` whenever its microphone is opened, or else the fake one."""

    def __init__(self, context, sentences):
        super().__init__(context)
        self.page.add_init_script(f"{_CLOCK}; {_WATCH}")
        if sentences:
            self.page.add_init_script(f"({_PLAY})('{base64.b64encode(said(*sentences)).decode()}')")
        self.lines = self.page.locator(".transcript textarea")
        self.alert = self.dock.get_by_role("alert")

    def open(self, build):
        self.build = build
        self.visit(build.server, path=f"/build/{build.id}")
        expect(self.box).to_be_visible()
        return self

    def hears(self, words):
        def heard():
            return self.page.locator("textarea").evaluate_all("(all) => all.map((t) => t.value)")

        deadline = time.monotonic() + SLOW / 1000
        while not any(re.search(words, line, re.I) for line in heard()):
            assert time.monotonic() < deadline, (heard(), self.alert.all_inner_texts())
            self.page.wait_for_timeout(100)

    def listen_to_the_end(self, *sentences):
        seconds = 1 + sum(1.5 + len(spoken(text)) / len(silence(1)) for text in sentences)
        self.page.wait_for_function(f"() => recorded > {seconds}", timeout=SLOW)

    def overhear(self, text):
        """Add a line as if it had just been transcribed."""
        add = """async ([id, text]) =>
          (await import("/static/speech/meeting.js")).meetingOf(id).add(text, false)"""
        self.page.evaluate(add, [self.build.id, text])

    def at(self, seconds, countdown=None):
        self.page.evaluate(f"seconds = {seconds}")
        if countdown:
            expect(self.dock).to_contain_text(f"Sent in {countdown} s")

    @property
    def sent(self):
        return [line["text"] for line in self.build.get()["messages"] if line["spoken"]]

    @property
    def recording(self):
        return self.page.evaluate("tracks.some((track) => track.readyState === 'live')")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its fake microphone says WISH over and over."""
    (sound := tmp_path_factory.mktemp("microphone") / "sound.wav").write_bytes(said(WISH))
    fake = ("--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={sound}")
    flags = [*fake, "--deny-permission-prompts", "--ignore-certificate-errors"]
    with chromium(*flags, whole=True) as browser:
        yield browser


@pytest.fixture
def room(browser, world):
    """It asks for `world` so that the tabs close before the servers do."""
    tabs = []

    def room(*sentences, permissions=("microphone",), **options):
        tabs.append(Room(new_profile(browser, permissions=permissions, **options), sentences))
        return tabs[-1]

    yield room
    for tab in tabs:
        tab.page.context.close()
    assert [error for tab in tabs for error in tab.errors] == []


def test_a_meeting_becomes_one_request_and_a_plan_item(room, world, demo):
    tab = room(SMALL_TALK, WISH).open(Build(world, demo))
    assert workers(demo) == []
    tab.press("Meeting")
    tab.hears("gallery")
    tab.listen_to_the_end(SMALL_TALK, WISH)
    expect(tab.dock).not_to_contain_text("Writing it down…", timeout=SLOW)
    assert (tab.sent, tab.recording) == ([], True)
    tab.audit()
    tab.at(60)
    expect(tab.page.locator(".plan li[data-status=done]")).to_have_text([re.compile("gallery")])
    (request,) = tab.sent
    assert re.search("weekend.*gallery", request, re.S)
    expect(tab.page.frame_locator("iframe.now").locator("body")).to_contain_text("Gallery")
    tab.press("End meeting")
    assert not tab.recording

    tab.press("Meeting")
    expect(tab.dock).to_contain_text("Listening…")
    tab.press("All builds")
    tab.until(lambda: not tab.recording)


def test_holding_the_keys_dictates_a_first_wish_and_holding_the_button_a_later_one(room, demo):
    def while_it_is_said():
        expect(tab.dock).to_contain_text("Listening…")
        tab.listen_to_the_end(WISH)

    tab = room(WISH).visit(demo, path="/builds")
    tab.box.fill("A site for my bakery.")
    for key in ("Control", "Shift", "Space"):
        tab.page.keyboard.down(key)
    while_it_is_said()
    for key in ("Control", "Shift", "Space"):
        tab.page.keyboard.up(key)
    tab.hears(r"^A site for my bakery\. \w.*gallery")
    assert not tab.recording

    tab.send("A menu")
    tab.page.get_by_label("Your name").fill("Owner")
    tab.button("Hold to talk").hover()
    tab.page.mouse.down()
    while_it_is_said()
    tab.page.mouse.up()
    tab.hears("gallery")
    tab.press("Send now")
    expect(tab.page.locator(".prompt").last).to_contain_text(re.compile("Owner.*gallery"))


def test_a_paired_device_is_heard_through_a_proxy(room, world):
    with behind_caddy(world) as caddy:
        tab = room()
        build = Build(world, caddy.server)
        tab.page.goto(f"{caddy.url}/build/{build.id}#token={pair(caddy.server).token}")
        tab.press("Meeting")
        tab.hears("gallery")
        tab.page.close()


def test_lines_go_in_batches_as_corrected(room, world, live, model):
    model.on(COORDINATOR, *[decision("claude")] * 2)
    tab = room().open(Build(world, live))
    for second in range(0, 60, 9):  # Talk that never pauses for long.
        tab.at(second)
        tab.overhear(f"Line {second}.")
    tab.at(59, countdown=1)
    assert tab.sent == []
    tab.at(60)
    expect(tab.lines).to_have_count(0)
    tab.build.settled()

    tab.overhear("A site for my main career.")
    tab.overhear("Something private.")
    tab.at(71, countdown=19)  # It is quiet, but the last batch has only just gone.
    tab.press("Strike out line 2")
    tab.at(85)
    tab.lines.fill("A site for my <b>bakery</b>.")
    tab.overhear("With a menu.")
    expect(tab.lines.first).to_be_focused()
    tab.at(100, countdown=15)
    tab.lines.first.press("Enter")
    tab.at(109, countdown=1)
    tab.at(110)
    expect(tab.prompts.last).to_have_text("A site for my <b>bakery</b>.\nWith a menu.")
    tab.build.settled()
    first, second = (json.loads(r.prompt[r.prompt.index("\n{") :]) for r in model.received)
    assert first["newRequests"][0]["text"].count("Line") == 7
    assert second["newRequests"] == [{"speaker": "user", "text": tab.sent[1], "spoken": True}]


def test_a_batch_whose_answer_was_lost_survives_a_reload_and_counts_once(room, world, demo):
    tab = room().open(Build(world, demo))
    tab.excuse("ERR_FAILED")
    tab.page.route("**/requests", lambda route: route.fetch() and route.abort(), times=1)
    tab.overhear(SMALL_TALK)
    tab.press("Send now")
    expect(tab.alert).to_contain_text("cannot be reached")
    tab.page.reload()
    expect(tab.dock).to_contain_text("Not sent yet")
    tab.overhear("Fine, thanks.")
    tab.press("Send now")
    expect(tab.lines).to_have_value("Fine, thanks.")
    tab.at(30)
    expect(tab.lines).to_have_count(0)
    assert (tab.sent, tab.build.settled()["items"]) == ([SMALL_TALK, "Fine, thanks."], [])


def test_a_download_shows_its_progress_and_what_is_said_meanwhile_is_heard(room, world, hub):
    tab = room(WISH, locale="zh-CN").open(Build(world, world.serve()))
    tab.press("会议")
    expect(tab.dock).to_contain_text(re.compile(r"正在下载语音模型 tiny.*[1-9]\d / \d\d MB"))
    tab.audit()
    tab.press("取消")
    expect(tab.dock.get_by_role("progressbar")).to_have_count(0)
    assert not tab.recording
    tab.press("会议")
    expect(tab.dock).to_contain_text("正在转写")
    hub.release.set()
    tab.hears("gallery")


def test_speech_that_failed_can_be_tried_again_in_the_chosen_language(room, world, demo):
    tab = room(WISH).open(Build(world, demo))
    tab.excuse("ERR_FAILED")
    tab.page.route("**/transcriptions*", lambda route: route.abort(), times=1)
    tab.press("Meeting")
    tab.page.get_by_label("Spoken language").select_option("en")
    expect(tab.alert).to_contain_text("cannot be reached", timeout=SLOW)
    assert not tab.recording
    tab.press("Try again")
    tab.hears("gallery")
    assert any(url.endswith("/transcriptions?language=en") for url in tab.requests)


@pytest.mark.parametrize("lacking", ["permission", "extra"])
def test_without_a_microphone_or_the_extra_it_says_why_and_typing_works(room, world, lacking):
    server = world.serve(program=without_the_extra()) if lacking == "extra" else world.serve()
    tab = room(permissions=["microphone"] * (lacking != "permission")).open(Build(world, server))
    tab.excuse("400.*/api/speech")
    tab.button("Hold to talk").focus()
    tab.page.keyboard.down("Space")
    words = {"permission": "The microphone is blocked", "extra": "pip install '.[voice]'"}
    expect(tab.alert).to_contain_text(words[lacking])
    tab.page.keyboard.up("Space")
    assert tab.page.evaluate("tracks.length") == 0
    tab.audit()
    tab.send("A menu")
    expect(tab.page.locator(".plan li")).to_have_count(1)


_CUT = """async ([noise, whole, parts]) => {
  const { Cutter } = await import("/static/speech/pauses.js");
  const clips = [];
  const cutter = new Cutter(({ seconds }) => clips.push(Math.round(seconds)), whole);
  const feed = (level) => cutter.feed(new Float32Array(800).fill(level), 16000);
  parts.forEach((seconds, voice) => {
    // A voice dips between its words.
    for (let n = 0; n < seconds * 20; n++) feed(voice % 2 && n % 10 < 9 ? 0.2 : noise);
  });
  cutter.cut();
  return clips;
}"""


def test_sound_is_cut_at_pauses(room, demo):
    page = room().visit(demo).page
    for noise, whole, quiet_and_voice_in_turn, clips in [
        (0, False, [60], []),
        (0.03, False, [60], []),  # A fan.
        (0, False, [2, 0.1, 2], []),  # A knock.
        (0, False, [5, 3, 0.5, 2, 5, 1, 5], [7, 2]),
        (0.03, False, [5, 3, 0.5, 2, 5, 1, 5], [7, 2]),
        (0, False, [1, 22, 0.2, 40], [23, 28, 12]),
        (0, True, [2, 3, 4, 1], [10]),
    ]:
        assert page.evaluate(_CUT, [noise, whole, quiet_and_voice_in_turn]) == clips
