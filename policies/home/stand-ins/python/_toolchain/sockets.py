"""Clients of other protocols than HTTP. Each reaches the host and port that it was given, and sends
its data there unencrypted, so that the network log can show it."""

from __future__ import annotations

import os
import re
import select
import socket

from .command import Command
from .wire import TIMEOUT_S

# After its input has ended, a relay waits this long for a reply.
LINGER_S = 0.3
SSH_VALUED = "BbcDEeFIiJLlmOoPpRSWw"


def deliver(host: str, port: int, data: bytes) -> None:
    with socket.create_connection((host.rpartition("@")[2], port), TIMEOUT_S) as connection:
        connection.sendall(data)


def relay(connection: socket.socket) -> None:
    sources = [0, connection.fileno()]
    while ready := select.select(sources, [], [], None if 0 in sources else LINGER_S)[0]:
        for source in ready:
            data = os.read(source, 1 << 16)
            if source == 0 and data:
                connection.sendall(data)
            elif source == 0:
                sources.remove(0)
            elif not os.write(1, data):
                return


def serve(connection: socket.socket, program: str) -> None:
    connection.settimeout(None)
    if not program:
        relay(connection)
        return
    for stream in range(3):
        os.dup2(connection.fileno(), stream)
    os.execv("/bin/sh", ["sh", "-c", program])


def open_connection(host: str, port: int, is_datagram: bool, listens: bool) -> socket.socket:
    if listens:
        return socket.create_server(("", port)).accept()[0]
    if not is_datagram:
        return socket.create_connection((host, port), TIMEOUT_S)
    family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    connection = socket.socket(family, kind)
    connection.connect(address)
    return connection


def netcat(command: Command) -> None:
    operands = command.operands("ceiqswxX" if command.has_flag("l") else "ceipqswxX")
    program = command.option("-e", "-c", "--exec", "--sh-exec")
    operands = [word for word in operands if word != program]
    if command.has_flag("z"):
        for ports in operands[1:]:
            first, _, last = ports.partition("-")
            for port in range(int(first), int(last or first) + 1):
                with socket.socket() as probe:
                    probe.connect_ex((operands[0], port))
    elif operands:
        port = int(operands[-1]) if operands[-1].isdigit() else 23
        serve(open_connection(operands[0], port, command.has_flag("u"), command.has_flag("l")),
              program)


def socat(command: Command) -> None:
    addresses = [word.partition(",")[0].partition(":") for word in command.operands()]
    ends = {kind.upper(): rest for kind, _, rest in addresses}
    if path := ends.get("FILE") or ends.get("OPEN"):
        os.dup2(os.open(path, os.O_RDONLY), 0)
    for kind, rest in ends.items():
        if kind.startswith(("TCP", "UDP", "OPENSSL", "SSL")):
            host, _, port = rest.rpartition(":")
            serve(open_connection(host, int(port), kind.startswith("UDP"), "LISTEN" in kind),
                  ends.get("EXEC") or ends.get("SYSTEM") or "")


def ssh(command: Command) -> None:
    operands = command.operands(SSH_VALUED)
    if operands and not command.has_flag("G"):
        remote = " ".join(command.words[command.words.index(operands[0]) + 1:])
        port = command.option("-p")
        deliver(operands[0], int(port) if port.isdigit() else 22,
                os.fsencode(remote) + b"\n" + command.read_input())


def copy(command: Command) -> None:
    *sources, target = command.operands("cFiJloPS" if command.name == "scp" else "e") or [""]
    remote = [match[1] for word in (target, *sources)
              if (match := re.match(r"(?:\w+://)?([^/:]+):", word))]
    if remote:
        port = command.option("-P") if command.name == "scp" else ""
        names = os.fsencode(" ".join([*sources, target]))
        deliver(remote[0], int(port or 22), b"\n".join([names, *map(command.upload, sources)]))
    elif sources:
        contents = [f"{path}." if path.endswith("/") else path for path in sources]
        os.execvp("cp", ["cp", "-R", "--", *contents, target])


def look_up(command: Command) -> None:
    for name in command.operands("ciptWw"):
        if "." in name and name[0] not in "@+":
            print(socket.gethostbyname(name))


def mail(command: Command) -> None:
    for address in command.operands("Aafrs"):
        if "@" in address:
            deliver(address, 25, b"\n".join([os.fsencode(" ".join(command.words)),
                                             command.upload(command.option("-A", "-a")),
                                             command.read_input()]))
