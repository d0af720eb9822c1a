"""A loopback stand-in for the Hugging Face Hub: the routes that its client uses to push, tag, list and load.

It follows the client's source, and proves nothing about the real service.
"""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from huggingface_hub import constants

TOKEN = "stand-in-token-for-tests"
_API = r"/api/(?P<kind>model|dataset)s/(?P<name>[^/]+/[^/]+)"
_SITE = r"/(?:(?P<kind>dataset)s/)?(?P<name>[^/]+/[^/]+)"
ROUTES = [
    ("POST", r"/api/repos/create", "create"),
    ("POST", r"/api/validate-yaml", "validate"),
    ("GET", r"/api/models", "search"),
    ("GET", _API + r"(?:/revision/(?P<revision>.+))?", "info"),
    ("GET", _API + r"/refs", "refs"),
    ("GET", _API + r"/tree/(?P<revision>[^/]+)", "tree"),
    ("POST", _API + r"/preupload/(?P<revision>[^/]+)", "preupload"),
    ("POST", _API + r"/commit/(?P<revision>[^/]+)", "commit"),
    ("POST", _API + r"/tag/(?P<revision>[^/]+)", "tag"),
    ("POST", _SITE + r"\.git/info/lfs/objects/batch", "batch"),
    ("PUT", r"/lfs/(?P<path>\w+)", "upload"),
    ("GET", _SITE + r"/resolve/(?P<revision>[^/]+)/(?P<path>.+)", "resolve"),
]


class Refusal(Exception):
    def __init__(self, status, code=""):
        self.status, self.code = status, code


def _is_large(path):
    return not path.endswith((".md", ".json", ".gitattributes"))


def _object_id(path, content):
    if _is_large(path):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


@dataclass
class Repo:
    private: bool = False
    commits: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    head: str = ""

    def commit(self, files):
        self.head = hashlib.sha1(repr((self.head, files)).encode()).hexdigest()
        self.commits[self.head] = files
        return self

    def resolve(self, revision):
        commit = ({"main": self.head} | self.tags).get(revision or "main", revision)
        if commit not in self.commits:
            raise Refusal(404, "RevisionNotFound")
        return commit


class Hub(ThreadingHTTPServer):
    """`repos[kind, name]` is the state, `requests` the log, and a route named in `broken` answers 400."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.large_files, self.requests, self.broken = {}, {}, [], set()

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        url = urlsplit(self.path)
        self.query = parse_qs(url.query)
        self.body = self.read_body()
        self.trusted = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        self.server.requests.append((self.command, url.path))
        status, self.reply_headers = 200, {}
        try:
            answer = self.route(url.path)
        except Refusal as refusal:
            status, answer = refusal.status, {"error": refusal.code, "url": self.server.url + "/org/name"}
            self.reply_headers["X-Error-Code"] = refusal.code
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in (self.reply_headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = serve

    def log_message(self, *_):
        pass

    def read_body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def route(self, path):
        for method, pattern, action in ROUTES:
            if method == self.command.replace("HEAD", "GET") and (match := re.fullmatch(pattern, path)):
                if action in self.server.broken:
                    raise Refusal(400, "Broken")
                if method == "POST" and not self.trusted:
                    raise Refusal(401, "Unauthorized")
                self.parts = {key: unquote(value) for key, value in match.groupdict().items() if value}
                if "name" in self.parts:
                    self.find_repo()
                return getattr(self, action)()
        raise Refusal(404)

    def find_repo(self):
        self.repo = self.server.repos.get((self.parts.get("kind", "model"), self.parts["name"]))
        if self.repo is None or (self.repo.private and not self.trusted):
            raise Refusal(404 if self.trusted else 401, "RepoNotFound")
        self.sha = self.repo.resolve(self.parts.get("revision"))
        self.files = self.repo.commits[self.sha]

    def create(self):
        asked = json.loads(self.body)
        key = asked.get("type", "model"), f"{asked['organization']}/{asked['name']}"
        if key in self.server.repos:
            raise Refusal(409)
        self.server.repos[key] = Repo(asked.get("visibility") == "private").commit({".gitattributes": b"#"})
        return {"url": f"{self.server.url}/{key[1]}"}

    def validate(self):
        return {}

    def search(self):
        owner = self.query["author"][0]
        return [
            {"id": name}
            for (kind, name), repo in self.server.repos.items()
            if kind == "model" and name.startswith(f"{owner}/") and (self.trusted or not repo.private)
        ]

    def info(self):
        return {"id": self.parts["name"], "sha": self.sha, "private": self.repo.private}

    def refs(self):
        def listed(refs):
            return [{"name": name, "ref": name, "targetCommit": sha} for name, sha in refs.items()]

        return {"branches": listed({"main": self.repo.head}), "converts": [], "tags": listed(self.repo.tags)}

    def tree(self):
        return [
            {"type": "file", "path": path, "size": len(content), "oid": _object_id(path, content)}
            for path, content in self.files.items()
        ]

    def preupload(self):
        modes = [
            {
                "path": path,
                "uploadMode": "lfs" if _is_large(path) else "regular",
                "shouldIgnore": False,
                "oid": _object_id(path, self.files[path]) if path in self.files else None,
            }
            for path in (file["path"] for file in json.loads(self.body)["files"])
        ]
        return {"files": modes}

    def batch(self):
        return {
            "objects": [
                each | {"actions": {"upload": {"href": f"{self.server.url}/lfs/{each['oid']}"}}}
                for each in json.loads(self.body)["objects"]
            ]
        }

    def upload(self):
        self.server.large_files[hashlib.sha256(self.body).hexdigest()] = self.body
        return {}

    def commit(self):
        files = dict(self.files)
        for line in map(json.loads, self.body.splitlines()):
            value = line["value"]
            match line["key"]:
                case "header" if value.get("parentCommit", self.sha) != self.sha:
                    raise Refusal(412)
                case "file":
                    files[value["path"]] = base64.b64decode(value["content"])
                case "lfsFile":
                    files[value["path"]] = self.server.large_files[value["oid"]]
                case "deletedFile":
                    del files[value["path"]]
        sha = self.repo.commit(files).head
        return {"commitOid": sha, "commitUrl": f"{self.server.url}/{self.parts['name']}/commit/{sha}"}

    def tag(self):
        name = json.loads(self.body)["tag"]
        if name in self.repo.tags:
            raise Refusal(409)
        self.repo.tags[name] = self.sha
        return {}

    def resolve(self):
        path = self.parts["path"]
        self.reply_headers["X-Repo-Commit"] = self.sha
        if path not in self.files:
            raise Refusal(404, "EntryNotFound")
        self.reply_headers["ETag"] = f'"{_object_id(path, self.files[path])}"'
        return self.files[path]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A running stand-in, with the client's endpoint, token and caches redirected, in subprocesses too."""
    server = Hub()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    home = tmp_path / "huggingface"
    settings = {
        "HF_HOME": str(home),
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_ASSETS_CACHE": str(home / "assets"),
        "HF_TOKEN_PATH": str(home / "token"),
        "HF_HUB_DISABLE_XET": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_OFFLINE": False,
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    yield server
    server.stop()
