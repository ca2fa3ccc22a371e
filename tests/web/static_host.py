"""A static host on this machine, which lets browsers cache every answer and can give wrong ones."""

import contextlib
import http.server
import mimetypes
import threading
import uuid

# These make a browser report to the host each failed script and each request for another host.
POLICY = "default-src 'self' 'unsafe-inline' 'wasm-unsafe-eval'; report-uri /fault"
REPORT_FAULTS = """
    const report = (fault) => navigator.sendBeacon("/fault", String(fault));
    addEventListener("error", (event) => report(event.message));
    addEventListener("unhandledrejection", (event) => report(event.reason));
"""
# With this, the net draws the same moves in every run.
SEED = "let seed = 1; Math.random = () => (seed = (seed * 16807) % 2147483647) / 2147483647;"


class Host(http.server.ThreadingHTTPServer):
    """Serves `folder` at `url` only. Each host has a new address, and so an empty cache and storage."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Answer)
        self.folder = folder
        self.base = f"/{uuid.uuid4().hex[:8]}/folder/"
        self.url = f"http://127.0.0.1:{self.server_port}{self.base}"
        self.page_script = self.worker_script = ""  # These run before the site's own scripts.
        self.broken = {}  # For a pattern of file names, the name of a method of _Answer.
        self.asked, self.faults = [], []
        self.is_closed = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.is_closed.set()
        self.shutdown()
        self.server_close()


class _Answer(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        host = self.server
        file = host.folder / (self.path.removeprefix(host.base) or "index.html")
        if not self.path.startswith(host.base) or not file.is_file():
            return self.send_error(404)
        host.asked.append(file)
        self.kind, body = mimetypes.guess_type(file)[0] or "application/octet-stream", file.read_bytes()
        if file.name == "index.html":
            script = f"<script>{{ {REPORT_FAULTS} }} {{ {host.page_script} }}</script>"
            body = body.replace(b"<title>", f"{script}<title>".encode())
        if file.match("thread-*.js"):
            body = f"{{ {SEED} {host.worker_script} }}".encode() + body
        way = next((way for pattern, way in host.broken.items() if file.match(pattern)), "whole")
        with contextlib.suppress(ConnectionError):  # The page drops a download when it changes nets.
            getattr(self, way)(body)

    def do_POST(self):
        self.server.faults.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_response(204)
        self.end_headers()

    def whole(self, body, status=200, length=None):
        self.send_response(status)
        self.send_header("Content-Type", self.kind)
        self.send_header("Content-Length", str(length or len(body)))
        self.send_header("Cache-Control", "max-age=3600")
        self.send_header("Content-Security-Policy", POLICY)
        self.end_headers()
        self.wfile.write(body)

    def missing(self, _):
        self.whole(b"", status=404)

    def cut_off(self, body):
        self.whole(body[: len(body) // 2])

    def web_page(self, _):
        self.kind = "text/html"
        self.whole(b"<!doctype html><title>Welcome</title>")

    def zeros(self, body):
        self.whole(bytes(len(body)))

    def stalled(self, body):
        self.whole(body[: len(body) // 2], length=len(body))
        self.server.is_closed.wait()

    def log_message(self, *_):
        pass
