"""The speech worker, `python -m claudex.speech.worker MODEL`. It ends when its input does."""

import sys

import msgspec

from claudex.protocol.failures import Refusal
from claudex.speech import messages as m
from claudex.speech import models
from claudex.speech.whisper import Whisper


def _send(report: m.Report) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")
    sys.stdout.buffer.flush()


def main(model: str) -> None:
    try:
        folder = models.find(model, lambda done, total: _send(m.Downloading(done, total)))
        _send(m.Loading())
        whisper = Whisper(folder)
    except Refusal as refusal:
        _send(m.LoadFailed(refusal.failure))
        return
    _send(m.Ready())
    for line in sys.stdin.buffer:
        try:
            _send(whisper.transcribe(msgspec.json.decode(line, type=m.Clip)))
        except Refusal as refusal:
            _send(m.Refused(refusal.failure))


if __name__ == "__main__":
    main(sys.argv[1])
