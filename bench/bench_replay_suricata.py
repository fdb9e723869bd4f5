"""clone and replay: Suricata, inspecting generated HTTP traffic that it reads from a pipe"""

import itertools
import random
import shutil
import string
import struct
import subprocess
from typing import Iterator

from harness import Unavailable, need
from replay_trial import feeder, running, scratch, try_program

FIN, SYN, PUSH, ACK = 1, 2, 8, 16
PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)

SETTINGS = """%YAML 1.1
---
flow-timeouts: {tcp: {new: 2, established: 2, closed: 1}}
app-layer: {protocols: {http: {enabled: yes}}}
"""

dice = random.Random(1)


def word() -> str:
    return "".join(dice.choices(string.ascii_lowercase, k=8))


def rules() -> Iterator[str]:
    for number in range(1, 2001):
        where = dice.choice(["http.uri", "http.user_agent", "file.data"])
        yield f'alert http any any -> any any ({where}; content:"{word()}"; sid:{number};)\n'


def session(number: int) -> Iterator[bytes]:
    """The frames of one request. Their addresses exist only in the file."""
    request = f"GET /{word()} HTTP/1.1\r\nHost: example.test\r\nUser-Agent: {word()}\r\n\r\n"
    body = " ".join(word() for _ in range(140))
    response = f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    hosts, ports, sent = [0xC0000201, 0xC0000202], [1024 + number, 80], [1000, 5000]
    turns = [(0, SYN, ""), (1, SYN | ACK, ""), (0, ACK, ""), (0, PUSH | ACK, request)]
    turns += [(1, PUSH | ACK, response), (0, FIN | ACK, ""), (1, FIN | ACK, ""), (0, ACK, "")]
    for side, flags, text in turns:
        other, acknowledged = 1 - side, sent[1 - side] if flags & ACK else 0
        tcp = (ports[side], ports[other], sent[side], acknowledged, 5 << 4, flags, 65535)
        ip = (0x45, 40 + len(text), 64, 6, hosts[side], hosts[other])
        yield struct.pack("!12xH BxH4xBB2xII HHIIBBH4x", 0x800, *ip, *tcp) + text.encode()
        sent[side] += len(text) + bool(flags & (SYN | FIN))


def capture() -> Iterator[bytes]:
    """Endless, eight sessions at a time. A port comes round after its last session has expired."""
    frames = [frame for number in range(4000) for frame in session(number)]
    pieces = itertools.cycle(frames[at : at + 64] for at in range(0, len(frames), 64))
    yield PCAP_HEADER
    for tick, piece in enumerate(pieces):
        stamp = struct.pack("<II", 1_700_000_000 + tick // 100, tick % 100 * 10_000)
        yield b"".join(stamp + struct.pack("<II", len(f), len(f)) + f for f in piece)


def run() -> None:
    try:
        if not shutil.which("suricata"):
            need("suricata")
    except Unavailable as lack:
        raise Unavailable(f"{lack}; Debian 12 has it in bookworm-backports") from lack

    with scratch() as directory:
        (directory / "suricata.yaml").write_text(SETTINGS)
        (directory / "rules").write_text("".join(rules()))
        argv = "suricata -c suricata.yaml -S rules -l . -k none -r /dev/stdin".split()
        with running(*argv, cwd=directory, stdin=subprocess.PIPE) as server:
            drive = feeder(server, capture())
            drive(None, 0.5)  # which waits until it has loaded its rules
            drive(None, 1)
            try_program(server.pid, drive, "bytes")
