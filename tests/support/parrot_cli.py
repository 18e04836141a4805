"""The program that the fake engine in tests/engines/parrot runs. It asks the scripted model."""

import json
import os
import sys
from http.client import HTTPConnection


def say(**frame):
    print(json.dumps(frame), flush=True)


def ask(dialogue):
    messages = [
        {"role": ("user", "assistant")[index % 2], "content": text}
        for index, text in enumerate(dialogue)
    ]
    model = HTTPConnection(os.environ["PARROT_URL"].removeprefix("http://"))
    body = {"model": "polly", "stream": True, "messages": messages}
    model.request("POST", "/v1/messages", json.dumps(body))
    response, reply = model.getresponse(), ""
    for line in response:
        if line.startswith(b"data:") and (
            text := json.loads(line[5:]).get("delta", {}).get("text")
        ):
            say(text=text)
            reply += text
    say(status=response.status)
    return reply


if __name__ == "__main__":
    say(version="1.0.0")
    dialogue = []
    for request in map(json.loads, sys.stdin):
        dialogue += [*(text for pair in request["missed"] for text in pair), request["prompt"]]
        dialogue.append(ask(dialogue))
