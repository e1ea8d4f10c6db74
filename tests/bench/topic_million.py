"""a million opens from 4 and from 64 processes, and the analysis of those events"""

from measuring import BINARY, BenchError, Table, duration


def count_recorded_opens(bench):
    with open(bench.out / "events.jsonl", "rb") as events:
        return sum(b'"kind":"open"' in line and b'/opened"' in line for line in events)


def record(bench, project, processes, table):
    each = bench.scaled(1_000_000 / processes)
    argv = ["./open_storm", str(processes), str(each)]

    def jailed():
        timing = bench.skillrun("--workspace", project, "--", *argv, watch_memory=True)
        if (recorded := count_recorded_opens(bench)) != processes * each:
            raise BenchError(f"{recorded} of {processes * each} opens were recorded")
        return timing

    native, run = bench.medians(lambda: bench.command(*argv, cwd=project), jailed)
    table.add(processes, f"{processes * each:,}", duration(native.wall), duration(run.step),
              duration(run.wall), f"{run.peak_mb:.0f} MB")


def measure(bench):
    project = bench.memory / "project"
    project.mkdir()
    (project / "opened").touch()
    bench.compile("open_storm", project)

    table = Table("Recording", ["processes", "opens, all recorded", "native", "skillrun step",
                                "whole run", "peak resident"])
    for processes in 4, 64:
        record(bench, project, processes, table)
    yield table

    table = Table("Analysis of the last of those runs", ["events.jsonl", "`skillrun analyze`",
                                                         "peak resident"])
    [timing] = bench.medians(lambda: bench.command(BINARY, "analyze", "--fail-on", "never",
                                                   bench.out, watch_memory=True))
    table.add(f"{(bench.out / 'events.jsonl').stat().st_size / 2**20:.0f} MB",
              duration(timing.wall), f"{timing.peak_mb:.0f} MB")
    yield table
