"""a whole run of `-- /bin/true`, with every log and report written"""

from measuring import Table, duration


def measure(bench):
    table = Table("Start-up", ["runs of `-- /bin/true`", "whole run"])
    for name, pause in ("0.5 s apart", 0.5), ("back to back", 0):
        [timing] = bench.medians(
            lambda: bench.skillrun("--", "/bin/true", policy=None, pause=pause),
            rounds=4 * bench.rounds)
        table.add(name, duration(timing.wall))
    yield table
