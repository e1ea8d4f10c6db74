"""Our record of a program, against real strace's."""

import re
import subprocess

from harness import SOURCE
from tracing import program_for

TABLE = (SOURCE / "monitor/trace/calls.c").read_text()
RECORDED = set(re.findall(r"^    CALL\((\w+), \w+, (?!NEVER)", TABLE, re.MULTILINE))
# We show less of these, or show it as numbers: this many arguments are compared.
ABRIDGED = {
    **dict.fromkeys(["read", "pread64", "readv", "preadv", "preadv2", "recvfrom", "recvmsg",
                     "recvmmsg", "writev", "pwritev", "pwritev2", "vmsplice", "sendmsg",
                     "sendmmsg", "getdents", "getdents64", "shutdown", "copy_file_range", "mknod",
                     "msgsnd", "msgrcv"], 1),
    **dict.fromkeys(["sendfile", "openat2", "mknodat", "setxattr", "lsetxattr", "fsetxattr",
                     "rt_sigqueueinfo", "socket"], 2),
    "clone": 0, "rt_tgsigqueueinfo": 3, "execve": 4, "execveat": 5,
}
FORKS = {"clone", "fork", "vfork"}
WITH_PIDS = {"kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"}


def comparable(line):
    """A line less what differs between runs, or None for a call that we leave out on purpose."""
    if line.startswith(("---", "+++")):
        return line.split(" {")[0]
    name, arguments, result = re.fullmatch(r"(\w+)\((.*)\) += (.*)", line).groups()
    if name == "mmap" and "MAP_ANONYMOUS" in arguments:
        return None
    if name in WITH_PIDS:
        arguments = re.sub(r"\d+,", "PID,", arguments)
    if name == "execve" and result == "0" and "again" not in arguments:
        arguments = arguments.split("]")[0]
    arguments = arguments.split(", ")[:ABRIDGED.get(name)]
    return name, arguments, "PID" if name in FORKS else re.sub(r"0x\w+", "ADDRESS", result)


def by_process(lines):
    """A list of lines for each process, in order of birth."""
    processes = {}
    for pid, text in (line.split(None, 1) for line in lines):
        if found := comparable(text):
            processes.setdefault(int(pid), []).append(found)
    return [processes[pid] for pid in sorted(processes)]


def test_events_match_strace_call_for_call(skillrun, tmp_path):
    program = program_for(skillrun, "every_call")
    (tmp_path / "work").mkdir()
    # Listings have the same size only on the same kind of filesystem.
    script = 'ip link set lo up && mount -t tmpfs none work && cd work && exec "$@"'
    subprocess.run(["unshare", "--net", "--ipc", "--mount", "--pid", "--fork", "--mount-proc",
                    "sh", "-c", script, "sh", "strace", "-ff", "-s", "128", "-o", tmp_path / "real",
                    "-e", "trace=" + ",".join(RECORDED), program], cwd=tmp_path, check=False)
    real = [f"{path.suffix[1:]} {line}" for path in tmp_path.glob("real.*")
            for line in path.read_text().splitlines()]

    run = skillrun.shell(f"mkdir /tmp/work; cd /tmp/work; exec {program}", "--ro", program.parent)
    events = run.events
    start = next(i for i, event in enumerate(events) if event.get("path") == str(program))
    ours = (run.path / "strace.log").read_text().splitlines()

    assert len(ours) == len(events)
    assert by_process(ours[start:]) == by_process(real)
    assert {event["call"] for event in events[start:]} >= RECORDED - {"mq_timedreceive"}
    for event, line in zip(events, ours):
        assert event["call"] in ("exit", "signal") or line[6:].startswith(event["call"] + "(")
