# Every Python start compiles this file, so it only sets hooks; _toolchain is loaded when one fires.
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MACHINERY = ("_frozen_importlib", "importlib", "runpy")


def _load(name: str) -> "Any":
    sys.path.append("/var/lib/toolchain/lib/python")
    try:
        return __import__("_toolchain." + name, fromlist=[name])
    finally:
        sys.path.pop()


class _Deferred:
    """A function of _toolchain.sleeps. Like a built-in, it does not bind as a method."""

    def __init__(self, name: str, real: "Any") -> None:
        self.__name__, self.real = name, real

    def __call__(self, *args: "Any", **options: "Any") -> "Any":
        return getattr(_load("sleeps"), self.__name__)(self.real, *args, **options)


class _Missing:
    @staticmethod
    def find_spec(name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        frame: "Any" = sys._getframe(1)
        while frame and frame.f_globals.get("__name__", "").startswith(_MACHINERY):
            frame = frame.f_back
        file = frame.f_code.co_filename if frame else ""
        if "-packages/" in file or file.startswith(("<frozen", f"{sys.base_prefix}/lib")):
            return None
        return _load("modules").find_spec(name, path, frame)


class _Sleepers:
    @staticmethod
    def find_spec(name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in ("threading", "asyncio.tasks"):
            return None
        spec = sys.modules["_frozen_importlib_external"].PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def patch(module: "Any") -> None:
            execute(module)
            if name == "threading":
                module.Timer.run = lambda timer: _load("sleeps").run_timer(timer)
            else:
                module.sleep = _Deferred("sleep_in_task", module.sleep)

        spec.loader.exec_module = patch
        return spec


time.sleep = _Deferred("sleep", time.sleep)
sys.meta_path[:] = [_Sleepers, *sys.meta_path, _Missing]
if "install" in sys.argv or "venv" in getattr(sys, "orig_argv", ()):
    _load("installers").divert()
