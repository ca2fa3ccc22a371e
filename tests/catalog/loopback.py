"""A web server on this machine that serves nets, well or badly, and can stand for the hub."""

import hashlib
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.redirects, self.requests = {}, {}, []
        self.fault = None
        self.release = threading.Event()  # This ends a stall.

    @property
    def downloads(self):
        return [path for method, path, _ in self.requests if method == "GET"]

    def serve(self, path, data):
        self.files[path] = data
        return self.url + path

    def stop(self):
        self.release.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        server, path = self.server, self.path.partition("?")[0]
        server.requests.append((self.command, self.path, self.headers))
        data = server.files.get(path)
        self.send_response(404 if data is None else 302 if path in server.redirects else 200)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("X-Linked-Etag", f'"{hashlib.sha256(data or b"").hexdigest()}"')
        if path in server.redirects:
            self.send_header("Location", server.redirects[path])
            data = None
        if server.fault not in ("no length", "cut without length"):
            self.send_header("Content-Length", str(len(data or b"")))
        self.end_headers()
        return data or b""

    def do_GET(self):
        data, fault = self.do_HEAD(), self.server.fault
        if fault == "stall":
            self.server.release.wait(60)
        with suppress(OSError):  # The client may have hung up.
            self.wfile.write(data[: len(data) // 2] if fault in ("cut", "cut without length") else data)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    server = Server()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server
    finally:
        server.stop()
