"""Sends `python -m pip`, a pip named by its path, and `python -m venv` to their stand-ins."""

import os
import sys

from . import ROOT


def divert() -> None:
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
