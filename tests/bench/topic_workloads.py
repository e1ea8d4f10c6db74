"""four workloads: native, under each of skillrun's tracers, and under strace --seccomp-bpf"""

import re
import shutil

from measuring import SOURCE, Table, duration, ratio, write_small_files

IMPORTS = "argparse, asyncio, email.parser, http.client, json, logging, sqlite3, subprocess"


def recorded_calls():
    """For strace's -e trace=. A ? lets pass a call that this strace or machine does not have."""
    table = (SOURCE / "monitor/trace/calls.c").read_text()
    rows = re.findall(r"^ +CALL\((\w+), \w+, (\w+),", table, re.MULTILINE)
    return ",".join(f"?{name}" for name, when in rows if when != "NEVER")


def open_storm(bench, project):
    count = bench.scaled(100_000)
    write_small_files(project, count)
    (project / "last.txt").write_text("needle\n")
    return f"open storm: grep over {count:,} files", ["/usr/bin/grep", "-r", "needle", "."]


def write_storm(bench, project):
    count = bench.scaled(200_000)
    bench.compile("write_storm", project)
    return f"write storm: {count:,} writes of 16 bytes", ["./write_storm", str(count)]


def repeat(count, command):
    return ["/bin/sh", "-ec", f"n=0; while [ $n -lt {count} ]; do {command}; n=$((n + 1)); done"]


def exec_storm(bench, project):
    count = bench.scaled(1000)
    return f"exec storm: {count:,} × /bin/true", repeat(count, "/bin/true")


def python_starts(bench, project):
    count = bench.scaled(6)
    return (f"{count} Python starts with imports",
            repeat(count, f"/usr/bin/python3 -c 'import {IMPORTS}'"))


def time_all_ways(bench, project, argv):
    """Native, eBPF, ptrace, strace. Each works on a tmpfs and writes its logs to disk."""
    def outside_the_jail(*wrapper):
        timing = bench.command(*wrapper, *argv, cwd=project)
        for output in project / "written", bench.disk / "strace.log":
            output.unlink(missing_ok=True)
        return timing

    def in_the_jail(tracer):
        return bench.skillrun("--tracer", tracer, "--workspace", project, "--", *argv)

    strace = ["strace", "-f", "--seccomp-bpf", "-o", bench.disk / "strace.log",
              "-e", f"trace={recorded_calls()}"]
    outside_the_jail()  # warms the page cache
    return bench.medians(outside_the_jail, lambda: in_the_jail("ebpf"),
                         lambda: in_the_jail("ptrace"),
                         lambda: outside_the_jail(*strace))


def measure(bench):
    times = Table("Workloads", ["workload", "native", "skillrun step", "whole run", "strace"])
    ratios = Table("Workloads, as ratios", ["workload", "step ÷ native", "whole run ÷ native",
                                            "strace ÷ step", "strace ÷ whole run"])
    fallback = Table("Workloads under ptrace", ["workload", "ptrace step", "whole run",
                                                "strace ÷ step", "strace ÷ whole run"])
    for workload in open_storm, write_storm, exec_storm, python_starts:
        project = bench.memory / "project"
        project.mkdir()
        name, argv = workload(bench, project)
        native, jailed, stopped, traced = time_all_ways(bench, project, argv)
        shutil.rmtree(project)
        times.add(name, *map(duration, [native.wall, jailed.step, jailed.wall, traced.wall]))
        ratios.add(name, ratio(jailed.step, native.wall), ratio(jailed.wall, native.wall),
                   ratio(traced.wall, jailed.step), ratio(traced.wall, jailed.wall))
        fallback.add(name, duration(stopped.step), duration(stopped.wall),
                     ratio(traced.wall, stopped.step), ratio(traced.wall, stopped.wall))
    yield from (times, ratios, fallback)
