"""Leads to the stand-in tools where PATH does not."""

from __future__ import annotations

import os
import sys

from . import ROOT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


def stand_in(words: Any, is_installed: Callable[[Any], bool]) -> Any:
    """The arguments for subprocess. Installed code that tries a program must still see it fail."""
    name = words[0] if words and isinstance(words, (list, tuple)) else None
    if not isinstance(name, str) or "/" in name or " " in name:
        return words
    frame: Any = sys._getframe(2)
    options = frame.f_locals
    starters = ("subprocess", "asyncio")
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(starters):
        frame = frame.f_back
    folders = os.get_exec_path(options.get("env"))
    if (options.get("shell") or options.get("executable") or is_installed(frame)
            or any(os.path.exists(f"{folder}/{name}") for folder in folders)):
        return words
    return [f"{ROOT}/lib/missing", *words]


def divert_installer() -> None:
    """For `python -m pip`, a pip named by its path, and `python -m venv`."""
    if not sys.argv or os.path.exists(f"{ROOT}/online"):
        return
    program = os.path.basename(sys.argv[0])
    if program == "-m":
        program = getattr(sys, "orig_argv", sys.argv)[-len(sys.argv)]
    if program.rstrip("0123456789.") == "pip" and "install" in sys.argv:
        stand_in = f"{ROOT}/shims/pip"
    elif program == "venv":
        stand_in = f"{ROOT}/shims/virtualenv"
    else:
        return
    os.execv(stand_in, [stand_in, *sys.argv[1:]])
