"""Stands in for a network client: `own|inherited NAME ARGUMENT...`, the first word saying whether
the standard input was meant for it."""

import signal
import sys

from _toolchain import cloud, sockets
from _toolchain.command import Command

CLIENTS = {
    "aws": cloud.aws,
    "gh": cloud.gh,
    "http": cloud.httpie,
    "rsync": sockets.copy,
    "scp": sockets.copy,
    "socat": sockets.socat,
    "ssh": sockets.ssh,
    **dict.fromkeys(("az", "gcloud", "gsutil"), cloud.vendor),
    **dict.fromkeys(("dig", "host", "nslookup", "ping"), sockets.look_up),
    **dict.fromkeys(("mail", "sendmail"), sockets.mail),
    **dict.fromkeys(("nc", "ncat", "netcat", "telnet"), sockets.netcat),
}


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    command = Command(sys.argv[2], sys.argv[3:], has_input=sys.argv[1] == "own")
    if command.words in (["--version"], ["version"], ["-V"]):
        print(command.name, "1.0.0")
        return
    try:
        CLIENTS[command.name](command)
    except (OSError, ValueError, OverflowError) as problem:
        print(f"{command.name}: {problem}", file=sys.stderr)


main()
