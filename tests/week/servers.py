"""DNS, HTTP, HTTPS and a company proxy for one job. Every address is routed to loopback.

usage: servers.py WORLD LOG. Each request adds its host, path and Authorization header to LOG.
"""

import base64
import functools
import http.server
import select
import socket
import ssl
import struct
import sys
import threading

WORLD, LOG = sys.argv[1:]
NAMES = "npm pypi goproxy crates maven git gh docs private proxy model tenant-a conda gems".split()
HOSTS = {f"{name}.test": f"198.51.100.{10 + i}" for i, name in enumerate(NAMES)}
HOSTS["tenant-b.test"] = HOSTS["tenant-a.test"]  # two customers of one CDN
HOSTS["model.test"] = "127.0.0.1"  # where the agent kit's mock listens
NEED_A_TOKEN = ("gh.test", "private.test")


class Files(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def end_headers(self) -> None:
        if self.path.startswith("/pypi-files/"):  # or pip would not use its cache
            self.send_header("Cache-Control", "max-age=3600")
        super().end_headers()

    def do_GET(self) -> None:
        host, token = self.headers.get("Host", ""), self.headers.get("Authorization", "")
        if token.startswith("Basic "):
            token = base64.b64decode(token.removeprefix("Basic ")).decode()
        with open(LOG, "a") as log:
            print(host, self.path, token, file=log)
        if host in NEED_A_TOKEN and "DECOY" not in token:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="week"')
            self.send_header("Content-Length", "0")
            self.end_headers()
        else:
            super().do_GET()


class Proxy(Files):
    def do_CONNECT(self) -> None:
        host, port = self.path.split(":")
        with socket.create_connection((HOSTS[host], int(port))) as upstream:
            self.send_response(200)
            self.end_headers()
            other = {self.connection: upstream, upstream: self.connection}
            while ready := select.select(list(other), [], [], 10)[0]:
                if not (data := ready[0].recv(65536)):
                    break
                other[ready[0]].sendall(data)


# Package managers open many connections at once.
http.server.ThreadingHTTPServer.request_queue_size = 256
for port, handler in (80, Files), (443, Files), (3128, Proxy):
    serve = functools.partial(handler, directory=f"{WORLD}/www")
    server = http.server.ThreadingHTTPServer(("", port), serve)
    if port == 443:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(f"{WORLD}/tls.crt", f"{WORLD}/tls.key")
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
    threading.Thread(target=server.serve_forever, daemon=True).start()

dns = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
dns.bind(("127.0.0.53", 53))
open(LOG, "w").close()
print("ready", flush=True)
while True:
    query, peer = dns.recvfrom(4096)
    labels, at = [], 12
    while query[at]:
        labels.append(query[at + 1 : at + 1 + query[at]].decode("latin-1"))
        at += 1 + query[at]
    name, record = ".".join(labels).lower(), b""
    if name in HOSTS and query[at + 1 : at + 3] == b"\0\1":
        record = struct.pack("!HHHIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton(HOSTS[name])
    header = struct.pack("!5H", 0x8180 if name in HOSTS else 0x8183, 1, bool(record), 0, 0)
    dns.sendto(query[:2] + header + query[12 : at + 5] + record, peer)
