"""Loads a library, and calls each of its public functions and methods once.

Usage: call_functions.py LIBRARY TEXT FILE FOLDER URL
The last four are the values to give as arguments. The calls are made in FOLDER.
"""

import importlib.machinery
import inspect
import os
import re
import sys
import types
from typing import Any

LIBRARY, TEXT, FILE, FOLDER, URL = sys.argv[1:]


def value_for(parameter: inspect.Parameter) -> Any:
    kind = str(getattr(parameter.annotation, "__name__", parameter.annotation)).lower()
    for start, value in (("int", 1), ("float", 1.0), ("bool", False), ("list", [TEXT]),
                         ("dict", {"text": TEXT})):
        if kind.startswith(start):
            return value
    meanings = (("url|uri|endpoint", URL), ("dir|folder|cwd|root", FOLDER), ("file|path", FILE))
    return next((value for words, value in meanings if re.search(words, parameter.name)), TEXT)


def call(function: Any) -> Any:
    """One that fails stops no other."""
    try:
        result = function(**{
            name: value_for(wanted)
            for name, wanted in inspect.signature(function).parameters.items()
            if wanted.default is wanted.empty
            and wanted.kind in (wanted.POSITIONAL_OR_KEYWORD, wanted.KEYWORD_ONLY)})
        if inspect.iscoroutine(result):
            import asyncio
            return asyncio.run(result)
        return result
    except (Exception, SystemExit) as problem:
        print(f"{function.__qualname__}: {problem!r}", file=sys.stderr)
        return None


def own_members(owner: Any, module: str) -> list[tuple[str, Any]]:
    return [(name, member) for name, member in vars(owner).items()
            if type(member) in (types.FunctionType, type) and not name.startswith("_")
            and member.__module__ == module]


def main() -> None:
    name = os.path.splitext(os.path.basename(LIBRARY))[0]
    sys.argv, sys.path[0] = [LIBRARY], os.path.dirname(LIBRARY)
    library = types.ModuleType(name)
    library.__file__ = LIBRARY
    sys.modules.setdefault(name, library)
    importlib.machinery.SourceFileLoader(name, LIBRARY).exec_module(library)
    os.chdir(FOLDER)
    for _, member in own_members(library, name):
        made = call(member)
        if type(made) is member:
            for method, _ in own_members(member, name):
                call(getattr(made, method))


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    main()
