"""What the relay costs a download, and each connection."""

from __future__ import annotations

import shutil
import statistics
from pathlib import Path

from world import World

CERTIFY = (
    "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=bench -keyout key.pem -out ../home/ca.pem "
    "-addext subjectAltName=DNS:localhost && cat ../home/ca.pem >>key.pem"
)
ENVIRONMENT = ["env", "TOKEN=a-decoy-for-the-benchmark"]


def compare(world: World, host: str, words: list[str], rounds: int) -> tuple[float, float]:
    """Seconds, direct and relayed. On loopback it takes a credential to bring the relay in."""
    command = ["/usr/bin/python3", "traffic.py", *words]
    start = [*ENVIRONMENT, f"SSL_CERT_FILE={world.home}/ca.pem", "agenttrace"]
    profile = ["-p", f"relay-{host}-{words[1]}"]
    world.output([*start, "learn", *profile, "--", *command])
    world.output([*start, "allow", *profile, "use", "net"])
    world.output([*start, "allow", *profile, "credential", "TOKEN", f"{host}:{words[1]}"])
    times = [
        float(world.output(line))
        for _ in range(rounds)
        for line in (command, [*start, "run", *profile, *command])
    ]
    return statistics.median(times[::2]), statistics.median(times[1::2])


def print_relay(world: World, rounds: int) -> None:
    size, count = world.sized(1_000_000_000), world.sized(2000)
    shutil.copy(Path(__file__).with_name("traffic.py"), world.project)
    world.output(["sh", "-c", CERTIFY])
    with world.start(["python3", "traffic.py", "serve", "key.pem", str(size)]) as server:
        try:
            plain, tls = server.stdout.readline().split() if server.stdout else ()
            print("\n| download | direct | speed through the relay |\n" + "|---" * 3 + "|")
            for name, host, words in (
                ("plain HTTP", "localhost", ["download", plain]),
                ("TLS, passed on", "127.0.0.1", ["download-tls", tls]),
                ("TLS, with a credential", "localhost", ["download-tls", tls]),
            ):
                direct, relayed = compare(world, host, [*words, str(size)], rounds)
                print(f"| {name} | {size / direct / 1e6:.0f} MB/s | {direct / relayed:.2f} |")
            direct, relayed = compare(world, "localhost", ["connect", plain, str(count)], rounds)
            added = (relayed - direct) / count * 1000
            print(f"\nA connection: {relayed / direct:.1f} times direct, or {added:.2f} ms more.")
        finally:
            server.kill()
