"""A stand-in for the comment APIs of GitHub and GitLab, and for a Slack webhook, on 127.0.0.1."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "token-for-tests"
ROUTES = {
    "github": ("/repos/acme/shop/issues/12/comments", "PATCH", r"/repos/acme/shop/issues/comments/(\d+)", "user"),
    "gitlab": (notes := "/projects/acme%2Fshop/merge_requests/12/notes", "PUT", rf"{notes}/(\d+)", "author"),
}
BOT = {"id": 1, "type": "Bot"}


class Host:
    def __init__(self, kind="github"):
        self.kind = kind
        self.comments = []
        self.slack = []
        self.faults = []
        """Statuses with which to answer the next requests."""

    def add(self, body, writer=BOT):
        self.comments.append({"id": len(self.comments) + 1, "body": body, ROUTES[self.kind][3]: writer})
        return self.comments[-1]

    def answer(self, method, url, authorization, sent):
        listing, edit_method, edit_path, _ = ROUTES[self.kind]
        if self.faults:
            return self.faults.pop(0), {}
        if url.path == "/webhook/secret":
            self.slack.append(sent)
            return 200, "ok"
        if authorization != f"Bearer {TOKEN}":
            return 401, {}
        if url.path == "/user":
            return (200, BOT) if self.kind == "gitlab" else (403, {})
        if (method, url.path) == ("GET", listing):
            size, page = (int(parse_qs(url.query)[key][0]) for key in ("per_page", "page"))
            return 200, self.comments[(page - 1) * size : page * size]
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
        status, body = self.server.host.answer(self.command, urlsplit(self.path), self.headers["Authorization"], sent)
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_PATCH = do_PUT = do_GET

    def log_message(self, *_):
        pass
