"""An HTTP server that keeps what it is posted."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

from tests.support.process import HOST, free_port


class HttpSink:
    """`answer` is called after each post is kept, and gives the status. `tls` is an SSLContext."""

    def __init__(self, tls=None):
        self.port, self.posts, self.answer = free_port(), [], lambda: 200
        self.address, self._tls, self._server = f"{HOST}:{self.port}", tls, None

    def start(self):
        sink = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                sink.posts.append(SimpleNamespace(path=self.path, headers=self.headers, json=body))
                self.send_response(sink.answer())
                self.end_headers()
                self.wfile.write(b"ok")

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((HOST, self.port), Handler)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
