"""Cuts long sleeps by skipping time, as a simulation does: when nothing is at work, the clock of
the sleepers jumps to the first of their deadlines. So a watchdog still fires after what it guards.
"""

from __future__ import annotations

import os
import sys
import time

from . import ROOT, note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Iterator

SLICE_S = 0.1
# After this many times the longest sleep, a sleeper stops waiting for its turn.
PATIENCE = 10
# A program that has slept as long as that in all is polling, and its next sleeps are cut further.
# Only so many are, so that an endless loop is no flood and a server still goes idle.
HURRIED_SLEEPS = 200
HURRIED_S = 0.01

with open(f"{ROOT}/longest-sleep", "rb") as setting:
    LONGEST_S = float(setting.read())


class Clock:
    def __init__(self) -> None:
        self.skipped = 0.0
        self.deadlines: list[float] = []
        self.real_time = time.time
        self.slept = 0.0
        self.hurried = 0

    def allow(self, seconds: float) -> float:
        """How long this sleep may really take."""
        if (self.slept > PATIENCE * LONGEST_S and self.hurried < HURRIED_SLEEPS
                and seconds > HURRIED_S):
            self.hurried += 1
            return min(HURRIED_S, LONGEST_S)
        if not self.deadlines:  # sleeps side by side count once
            self.slept += min(seconds, LONGEST_S)
        return LONGEST_S

    def now(self) -> float:
        return time.monotonic() + self.skipped

    def skip(self, seconds: float) -> None:
        """time.time() moves too, so that a loop that waits for a moment reaches it. The monotonic
        clock does not: timeouts go by it."""
        self.skipped += seconds
        time.time = lambda: self.real_time() + self.skipped


clock = Clock()


def is_another_thread_running() -> bool:
    try:
        own = os.readlink("/proc/thread-self")
        threads = [f"{pid}/task/{task}" for pid in os.listdir("/proc") if pid.isdigit()
                   for task in os.listdir(f"/proc/{pid}/task")]
        for thread in threads:
            with open(f"/proc/{thread}/stat", "rb") as status:
                state = status.read().rpartition(b") ")[2][:1]
                if thread != own and state in (b"R", b"D", b"t"):
                    return True
    except (FileNotFoundError, ProcessLookupError):
        return True  # one has just ended
    except OSError:
        pass
    return False


def is_main_thread_waiting() -> bool:
    """Whether it is this one, or only waits for other threads, as it does once it has ended."""
    threading = sys.modules.get("threading")
    if not threading or threading.current_thread() is threading.main_thread():
        return True
    frame = sys._current_frames().get(threading.main_thread().ident)
    return frame is None or frame.f_code.co_filename == threading.__file__


def naps(seconds: float) -> Iterator[float]:
    """The real waits that stand for a sleep."""
    longest = clock.allow(seconds)
    if not seconds > longest:
        yield seconds
        return
    start, deadline = time.monotonic(), clock.now() + seconds
    clock.deadlines.append(deadline)
    try:
        yield longest - min(SLICE_S, longest)
        while deadline > clock.now():
            used = time.process_time()
            yield max(0.0, min(SLICE_S, longest, deadline - clock.now()))
            is_turn = deadline == min(clock.deadlines) and is_main_thread_waiting()
            if ((is_turn or time.monotonic() - start > PATIENCE * LONGEST_S)
                    and time.process_time() - used < SLICE_S / 10
                    and not is_another_thread_running()):
                clock.skip(max(0.0, deadline - clock.now()))
                break
        if time.monotonic() - start < seconds:
            note(f"sleep/{seconds:.3f}")
    finally:
        clock.deadlines.remove(deadline)


def sleep(real: Callable[[float], None], seconds: float) -> None:
    for nap in naps(seconds):
        real(nap)


async def sleep_in_task(real: Any, delay: float, result: Any = None) -> Any:
    for nap in naps(delay):
        await real(nap)
    return result


def run_timer(timer: Any) -> None:
    if not any(timer.finished.wait(nap) for nap in naps(timer.interval)):
        timer.function(*timer.args, **timer.kwargs)
    timer.finished.set()
