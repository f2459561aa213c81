"""A stand-in for the comment and review APIs of GitHub and GitLab, and for a Slack webhook, on 127.0.0.1."""

import json
import re
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "token-for-tests"
ROUTES = {
    "github": ("/repos/acme/shop/issues/12/comments", "PATCH", r"/repos/acme/shop/issues/comments/(\d+)", "user"),
    "gitlab": (notes := "/projects/acme%2Fshop/merge_requests/12/notes", "PUT", rf"{notes}/(\d+)", "author"),
}
BOT = {"id": 1, "type": "Bot"}


def now():
    return datetime.now(UTC).isoformat()


class Host:
    def __init__(self, kind="github"):
        self.kind = kind
        self.comments = []
        self.slack = []
        self.faults = []
        """How to answer the next requests: a status, or a status with a body and headers."""
        self.hidden = 0
        """How many of the first comments the token may not see. GitLab leaves them out of their page."""
        self.reviews = []
        self.pushes = []
        self.push("c1")

    def push(self, commit):
        self.pushes.insert(0, {"head_commit_sha": commit, "created_at": now()})

    def review(self, handle, state="APPROVED"):
        user = {"id": 2, "type": "User", "login" if self.kind == "github" else "username": handle}
        commit = self.pushes[0]["head_commit_sha"]
        self.reviews.append({"user": user, "state": state, "commit_id": commit, "submitted_at": now()})
        if self.kind == "gitlab" and state == "APPROVED":
            self.add("approved this merge request", user).update(system=True, created_at=now())

    def documents(self):
        commit = self.pushes[0]["head_commit_sha"]
        if self.kind == "github":
            request = "/repos/acme/shop/pulls/12"
            return {request: {"user": {"login": "author"}, "head": {"sha": commit}}, f"{request}/reviews": self.reviews}
        request = "/projects/acme%2Fshop/merge_requests/12"
        decisions = {review["user"]["username"]: review for review in self.reviews if review["state"] != "COMMENTED"}
        return {
            request: {"author": {"username": "author"}, "sha": commit},
            f"{request}/approvals": {"approved_by": [one for one in decisions.values() if one["state"] == "APPROVED"]},
            f"{request}/versions": self.pushes,
        }

    def add(self, body, writer=BOT):
        self.comments.append({"id": len(self.comments) + 1, "body": body, ROUTES[self.kind][3]: writer})
        return self.comments[-1]

    def answer(self, method, url, authorization, sent):
        listing, edit_method, edit_path, _ = ROUTES[self.kind]
        if self.faults:
            fault = self.faults.pop(0)
            return (fault, {}, {"Retry-After": "0"}) if isinstance(fault, int) else fault
        if url.path == "/webhook/secret":
            self.slack.append(sent)
            return 200, "ok"
        if authorization != f"Bearer {TOKEN}":
            return 401, {}
        if url.path == "/user":
            return (200, BOT) if self.kind == "gitlab" else (403, {})
        if (method, url.path) == ("GET", listing):
            size, page = (int(parse_qs(url.query)[key][0]) for key in ("per_page", "page"))
            shown = self.comments[max((page - 1) * size, self.hidden) : page * size]
            following = str(page + 1) if len(self.comments) > page * size else ""
            return 200, shown, {"X-Next-Page": following} if self.kind == "gitlab" else {}
        if method == "GET" and url.path in self.documents():
            return 200, self.documents()[url.path]
        if sent and len(sent["body"]) > 65_536:
            return 422, {}
        if (method, url.path) == ("POST", listing):
            return 201, self.add(sent["body"])
        if method == edit_method and (match := re.fullmatch(edit_path, url.path)):
            self.comments[int(match[1]) - 1]["body"] = sent["body"]
            return 200, {}
        return 404, {}

    def __enter__(self):
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.host = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        url = urlsplit(self.path)
        status, body, *headers = self.server.host.answer(self.command, url, self.headers["Authorization"], sent)
        self.send_response(status)
        for name, value in dict(*headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_PATCH = do_PUT = do_GET

    def log_message(self, *_):
        pass
