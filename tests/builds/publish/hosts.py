"""Doubles of two hosts, on loopback.

Netlify is written from its guide "Get started with the Netlify API": deploys by file digest, their
states, and the limits on them. Pages answers as GitHub Pages does for a project's site.
"""

import hashlib
import json
import mimetypes
import re
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

TOKEN = "nfp_made_up_for_the_double"


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        status, kind, content = self.server.answer(self, unquote(self.path.partition("?")[0]), body)
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_GET


class _Host(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Site(_Host):
    """`read` gives its files, which are served under `path`."""

    def __init__(self, read, path="/", redirects=False):
        super().__init__()
        self.url += path
        self._read, self._path, self._redirects = read, path, redirects

    def answer(self, request, path, body):
        if not path.startswith(self._path):
            return 404, "text/html", b"There is no site here."
        files, name = self._read(), path.removeprefix(self._path)
        for each in (name, f"{name}.html", f"{name}index.html"):
            if each in files:
                return 200, mimetypes.guess_type(each)[0] or "text/plain", files[each]
        rule = self._redirects and re.search(
            rb"^/\* /(\S+) 200$", files.get("_redirects", b""), re.M
        )
        if rule:
            return 200, "text/html", files[rule[1].decode()]
        return 404, "text/html", files.get("404.html", b"Not found")


class Netlify(_Host):
    def __init__(self):
        super().__init__()
        self.sites, self.deploys, self.stored = {}, {}, {}
        self.uploads = []
        self.failing_uploads = 0
        self.deploys_left = 3  # In this minute.
        self.error = None  # With which processing fails.
        self.processing = threading.Event()
        self.processing.set()
        self._served = []

    def files(self, site_id=None):
        site = self.sites[site_id] if site_id else [*self.sites.values()][-1]
        listed = site["published_deploy"]["files"] if site["published_deploy"] else {}
        return {name.removeprefix("/"): self.stored[sha] for name, sha in listed.items()}

    def answer(self, request, path, body):
        status, value = self._route(request, path, body)
        value = value if status < 400 else {"code": status, "message": value}
        return status, "application/json", json.dumps(value).encode()

    def _route(self, request, path, body):
        if request.headers["authorization"] != f"Bearer {TOKEN}":
            return 401, "Access Denied"
        match request.command, path.split("/", 6)[1:]:
            case "POST", ["api", "v1", "sites"]:
                key = str(uuid.uuid4())
                self._served.append(Site(lambda: self.files(key), redirects=True))
                self.sites[key] = {"id": key, "url": self._served[-1].url, "published_deploy": None}
                return 201, self.sites[key]
            case "GET", ["api", "v1", "sites", key] if key in self.sites:
                return 200, self.sites[key]
            case "POST", ["api", "v1", "sites", key, "deploys"] if key in self.sites:
                return self._create_deploy(key, json.loads(body))
            case "GET", ["api", "v1", "deploys", key] if key in self.deploys:
                return 200, self._advance(self.deploys[key])
            case "PUT", ["api", "v1", "deploys", key, "files", name] if key in self.deploys:
                return self._upload(self.deploys[key], name, body, request.headers)
        return 404, "Not Found"

    def _create_deploy(self, site_id, asked):
        if not self.deploys_left:
            return 429, "API Deploy rate limit surpassed"
        if any(re.search("[#?]", name) for name in asked["files"]):
            return 422, "Invalid filename"
        self.deploys_left -= 1
        deploy = {"id": uuid.uuid4().hex, "site_id": site_id, "state": "preparing", "required": []}
        self.deploys[deploy["id"]] = deploy = deploy | {"files": asked["files"]}
        return 200, deploy if asked.get("async") else self._advance(deploy)

    def _advance(self, deploy):
        deploy["required"] = sorted(set(deploy["files"].values()) - self.stored.keys())
        if deploy["required"]:
            deploy["state"] = "prepared" if deploy["state"] == "preparing" else "uploading"
        elif not self.processing.is_set():
            deploy["state"] = "uploaded"
        elif self.error:
            deploy |= {"state": "error", "error_message": self.error}
        else:
            deploy["state"] = "ready"
            self.sites[deploy["site_id"]]["published_deploy"] = deploy
        return deploy

    def _upload(self, deploy, name, content, headers):
        sha = hashlib.sha1(content).hexdigest()
        if headers["content-type"] != "application/octet-stream":
            return 400, "Not a file"
        if deploy["state"] == "preparing" or deploy["files"].get(f"/{name}") != sha:
            return 422, "No records matched"
        if self.failing_uploads:
            self.failing_uploads -= 1
            return 504, "Gateway Timeout"
        self.stored[sha] = content
        self.uploads.append(name)
        return 200, {"id": f"/{name}", "sha": sha}

    def close(self):
        for site in self._served:
            site.close()
        super().close()


class Remote:
    """A bare repository."""

    def __init__(self, world):
        self.path, self._env = str(world.root / "pages.git"), world.env
        subprocess.run(["git", "init", "-q", "--bare", self.path], check=True, env=self._env)

    def git(self, *args, stdin=b""):
        argv = ["git", "-C", self.path, *args]
        return subprocess.run(
            argv, input=stdin, check=True, capture_output=True, env=self._env
        ).stdout

    def files(self, branch="gh-pages"):
        names = self.git("ls-tree", "-rz", "--name-only", branch).decode().split("\0")[:-1]
        return {name: self.git("show", f"{branch}:{name}") for name in names}

    def add(self, branch, name, text):
        """Someone else's commit."""
        ref = f"refs/heads/{branch}"
        parent = f"from {ref}^0\n" if self.git("for-each-ref", ref) else ""
        header = f"commit {ref}\ncommitter U <u@example.com> 0 +0000\ndata 0\n{parent}"
        stream = f"{header}M 644 inline {name}\ndata {len(text)}\n{text}\n"
        self.git("fast-import", "--quiet", stdin=stream.encode())
