"""HTTP on port 8081, HTTPS on 8443, a proxy on 3128, and an echo on 8007.

usage: web.py FOLDER. That has tls.crt and tls.key, and gets a line in "requests" for each request.
"""

import base64
import select
import socket
import socketserver
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FOLDER = sys.argv[1]


def readable(login):
    kind, _, rest = login.partition(" ")
    return base64.b64decode(rest).decode() if kind == "Basic" else login


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def note(self):
        logins = [self.headers.get(name, "") for name in ("Authorization", "Proxy-Authorization")]
        with open(f"{FOLDER}/requests", "a") as log:
            print(self.headers["Host"], self.path, *map(readable, filter(None, logins)), file=log)

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        if body:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.note()
        if self.path == "/upgrade":
            self.answer(101, Upgrade="websocket", Connection="Upgrade")
            self.wfile.write(self.rfile.readline().upper())
            self.close_connection = True
        elif self.path == "/stream":  # The second part waits until the client has had the first.
            self.answer(200, Connection="close")
            self.wfile.write(b"first\n")
            self.wfile.write(self.rfile.readline() + b"second\n")
        else:
            self.answer(200, str(self.headers).encode() if self.path == "/echo" else b"page")

    def do_POST(self):
        self.note()
        self.answer(200, b"%d" % len(self.rfile.read(int(self.headers["Content-Length"]))))

    def do_CONNECT(self):
        self.note()
        host, port = self.path.split(":")
        with socket.create_connection((host, int(port))) as upstream:
            self.answer(200)
            other = {self.connection: upstream, upstream: self.connection}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)
        self.close_connection = True


class Echo(socketserver.StreamRequestHandler):
    """Answers only once the client has closed its half."""

    def handle(self):
        data = self.rfile.read()
        with open(f"{FOLDER}/requests", "a") as log:
            print("echo", len(data), file=log)
        self.wfile.write(data)


class Server(ThreadingHTTPServer):
    request_queue_size = 4096
    address_family = socket.AF_INET6

    def handle_error(self, *_):
        pass


for port, handler in (8081, Handler), (8443, Handler), (3128, Handler), (8007, Echo):
    server = Server(("::", port), handler)
    if port == 8443:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(f"{FOLDER}/tls.crt", f"{FOLDER}/tls.key")
        server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever).start()
open(f"{FOLDER}/requests", "w").close()
threading.Event().wait()
