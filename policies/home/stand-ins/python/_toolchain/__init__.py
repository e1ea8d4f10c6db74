"""What the Python stand-ins share."""

import os

ROOT = "/var/lib/toolchain"


def note(what: str) -> None:
    """Opens a path that cannot exist, which puts it in the event log."""
    try:
        os.close(os.open(f"{ROOT}/log/{what}", os.O_RDONLY))
    except (OSError, ValueError):
        pass
