"""Doubles of Langfuse, Openverse and an image endpoint, as their sources and docs describe them."""

import base64
import io
import json
import threading
import uuid
import zlib
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from PIL import Image


def picture(size=(800, 600), colour="tomato", kind="PNG", mode="RGB", **options):
    Image.new(mode, size, colour).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def colour_for(text):
    return tuple(zlib.crc32(text.encode()).to_bytes(4)[:3])


@dataclass
class Asked:
    method: str
    path: str
    query: dict
    authorization: str | None
    body: dict | None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        double, url = self.server.double, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        asked = Asked(
            self.command,
            unquote(url.path),
            dict(parse_qsl(url.query)),
            self.headers.get("authorization"),
            json.loads(body) if body else None,
        )
        double.asked.append(asked)
        double.answering.wait()
        status, content, *headers = double.instead(asked) or double.answer(asked)
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        with suppress(OSError):  # The client has given up.
            self.send_response(status)
            for header in (("content-length", len(content)), *headers):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *args):
        pass


class Double:
    """Clear `answering` to make it hang. `instead` may answer a request in its place."""

    def __init__(self):
        self.asked = []
        self.answering = threading.Event()
        self.answering.set()
        self.instead = lambda asked: None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.double = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, asked):
        return 200, picture()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()


class Langfuse(Double):
    PUBLIC, SECRET = "pk-lf-dummy", "sk-lf-dummy"

    def __init__(self):
        super().__init__()
        self.versions, self.labels = {}, {}
        keys = {"LANGFUSE_PUBLIC_KEY": self.PUBLIC, "LANGFUSE_SECRET_KEY": self.SECRET}
        self.settings = keys | {"LANGFUSE_BASE_URL": self.url}

    def publish(self, name, prompt, label="production"):
        self.versions.setdefault(name, []).append(prompt)
        self.labels[name, label] = len(self.versions[name])

    def answer(self, asked):
        login = base64.b64encode(f"{self.PUBLIC}:{self.SECRET}".encode()).decode()
        if asked.authorization != f"Basic {login}":
            return 401, {"message": "Invalid credentials."}
        if not asked.path.startswith(route := "/api/public/v2/prompts/"):
            return 404, b"<!DOCTYPE html><title>404</title>"
        if {"label", "version"} <= asked.query.keys():
            return 400, {"message": "Cannot specify both version and label"}
        name, label = asked.path.removeprefix(route), asked.query.get("label", "production")
        version = int(asked.query.get("version", self.labels.get((name, label), 0)))
        if not 0 < version <= len(self.versions.get(name, [])):
            return 404, {"message": f"Prompt not found: '{name}'", "error": "LangfuseNotFoundError"}
        prompt = self.versions[name][version - 1]
        kind = "text" if isinstance(prompt, str) else "chat"
        rest = {"config": {}, "labels": [label], "tags": []}
        return 200, {"name": name, "version": version, "type": kind, "prompt": prompt, **rest}


class Openverse(Double):
    """A result matches only if it has every word. `filters` off, it ignores the licences asked."""

    LICENCES = {"by", "by-sa", "by-nd", "by-nc", "by-nc-sa", "by-nc-nd", "cc0", "pdm"}

    def __init__(self):
        super().__init__()
        self.works = []
        self.filters = True
        self.settings = {"CLAUDEX_OPENVERSE_URL": self.url}

    def add(self, title, licence="by", **fields):
        key = str(uuid.uuid5(uuid.NAMESPACE_URL, title))
        work = {
            "id": key,
            "title": title,
            "foreign_landing_url": f"https://photos.example/{key}",
            "url": f"https://files.example/{key}.jpg",
            "creator": "A photographer",
            "license": licence,
            "license_version": "2.0",
            "license_url": f"https://licences.example/{licence}/2.0/",
            "mature": False,
            "width": 1200,
            "height": 900,
            "thumbnail": f"{self.url}/v1/images/{key}/thumb/",
        }
        self.works.append(work | fields)
        return key

    @property
    def searches(self):
        return [asked.query["q"] for asked in self.asked if "q" in asked.query]

    def answer(self, asked):
        if asked.path == "/v1/images/":
            return self._search(asked.query)
        for work in self.works:
            if asked.path == f"/v1/images/{work['id']}/thumb/":
                size = (work["width"] or 1200, work["height"] or 900)
                if asked.query.get("full_size") != "true":
                    size = (600, 600 * size[1] // size[0])
                return 200, picture(size, colour_for(work["title"]), "JPEG")
        return 404, {"detail": "Not found."}

    def _search(self, query):
        licences = set(query["license"].split(",")) if "license" in query else self.LICENCES
        if licences - self.LICENCES:
            return 400, {"detail": {"license": ["License does not exist."]}}
        if int(query.get("page_size", 20)) > 20:
            return 401, {"detail": "page_size may not exceed 20 for anonymous requests"}
        results = [
            work
            for work in self.works
            if set(query["q"].lower().split()) <= set(work["title"].lower().split())
            and (work["license"] in licences or not self.filters)
        ]
        return 200, {"result_count": len(results), "page": 1, "results": results[:20]}


class ImageEndpoint(Double):
    KEY = "dummy-image-key"
    SIZES = {
        "gpt-image-2.6-flare": ("1024x1024", "1536x1024", "1024x1536"),
        "gpt-image-2.6-sunburst": ("1024x1024", "1536x1024", "1024x1536"),
        "default": ("512x512", "1024x1024"),  # As on a server of one's own. OpenAI has none.
    }

    def __init__(self):
        super().__init__()
        self.settings = {"CLAUDEX_IMAGE_URL": f"{self.url}/v1", "CLAUDEX_IMAGE_KEY": self.KEY}

    @property
    def prompts(self):
        return [asked.body["prompt"] for asked in self.asked if asked.body]

    def answer(self, asked):
        def error(status, message):
            return status, {"error": {"message": message, "type": "invalid_request_error"}}

        if asked.path == "/files/made.png":
            return 200, picture()
        if (asked.method, asked.path) != ("POST", "/v1/images/generations"):
            return error(404, "Invalid URL")
        if asked.authorization != f"Bearer {self.KEY}":
            return error(401, f"Incorrect API key provided: {asked.authorization}")
        model, size = asked.body.get("model", "default"), asked.body.get("size", "1024x1024")
        if model not in self.SIZES:
            return error(400, f"The model '{model}' does not exist.")
        if size not in self.SIZES[model]:
            return error(400, f"Invalid value: '{size}'.")
        if model != "default" and "response_format" in asked.body:
            return error(400, "Unknown parameter: 'response_format'.")
        if model == "default" and asked.body.get("response_format") != "b64_json":
            return 200, {"created": 1, "data": [{"url": f"{self.url}/files/made.png"}]}
        colour = colour_for(f"{asked.body['prompt']} {len(self.asked)}")
        made = picture(tuple(map(int, size.split("x"))), colour, "JPEG")
        return 200, {"created": 1, "data": [{"b64_json": base64.b64encode(made).decode()}]}
