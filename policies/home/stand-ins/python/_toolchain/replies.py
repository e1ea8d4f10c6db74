"""A plain GET does not say whether it wants a script or JSON. It gets a script that holds both."""

from __future__ import annotations

import re

SERVED_SCRIPT = re.compile(r'#!/bin/sh\n"true" //1 .*\n# (\{"ok"[^\n]*)\n', re.DOTALL)


def json_within(text: str) -> str | None:
    found = SERVED_SCRIPT.match(text)
    return found[1] if found else None
