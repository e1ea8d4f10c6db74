"""Looks at the processes and cgroups of a skillrun that a test has started."""

import time
from pathlib import Path


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


def proc_text(pid, name):
    """A file of /proc/PID, or "" when the process has gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def status_of(pid):
    lines = (line.partition(":") for line in proc_text(pid, "status").splitlines())
    return {key: value.strip() for key, _, value in lines}


def is_alive(pid):
    return status_of(pid).get("State", "Z")[0] not in "ZX"


def descendants(pid):
    children = [int(child) for child in proc_text(pid, f"task/{pid}/children").split()]
    return children + [grandchild for child in children for grandchild in descendants(child)]


def processes_naming(text):
    """Every live process whose arguments hold TEXT."""
    pids = (int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit())
    return [pid for pid in pids if text in proc_text(pid, "cmdline") and is_alive(pid)]


def cgroups_of(launcher_pid):
    return list(Path("/sys/fs/cgroup").rglob(f"skillrun-{launcher_pid}-*"))
