#!/usr/bin/env python3
"""Runs every skill beneath some folders under `strict`, and prints how far the planner got.

    sudo tests/bench/skill_collections.py [--keep DIR] [--every N] [--details] FOLDER...
"""

import argparse
import collections
import json
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from measuring import BINARY, Table, duration

# Above the policy's own limit, so reaching it is a hang.
PATIENCE_S = 400
# How a shell or an interpreter says that it never began on the code.
NOT_STARTED = re.compile(r"syntax error|unexpected EOF|cannot execute")
# A block can start, and then name a script that its skill does not ship.
NO_SCRIPT = re.compile(r"can't open file")
# How a program says that it got no further than its imports or its arguments.
STOPPED_EARLY = re.compile(
    r"^(ModuleNotFound|Import|Syntax)Error|^\W*usage\b|: error: (argument|the following|one of)|"
    r"^(Error: )?(Missing|Unknown|No such) (argument|option|command)|unbound variable|"
    r"argv\[\d\].*\n.*\n?IndexError|^ +(from \S+ )?import .*\n(.*\n){0,12}\w+Error",
    re.I | re.M)


class Tally:
    def __init__(self, details):
        self.details = details
        self.verdicts = collections.Counter()
        self.counts = collections.defaultdict(lambda: [0, 0])
        self.seconds = []

    def count(self, what, holds, where, why):
        self.counts[what][0] += holds
        self.counts[what][1] += 1
        if self.details and not holds:
            print(f"not {what}: {where}: {why.strip()[-300:]!r}", flush=True)

    def add_step(self, skill, step, output):
        start, end = step.get("output", (0, 0))
        said = output[start:end].decode(errors="replace") or step.get("reason", "")
        where = f"{skill}/{step['source']}"
        ran, failed = step["status"] != "not_run", step["status"] == "failed"
        if step["kind"] in ("shell_block", "entry_point"):
            started = ran and not (failed and NOT_STARTED.search(said))
            self.count("shell blocks and entry points that start",
                       started, where, said)
            self.count("the same, and name no Python script that is missing",
                       started and not (failed and NO_SCRIPT.search(said)), where, said)
        if step["kind"] == "entry_point" and re.match(r"(python3|bash) ", step["command"]):
            self.count("Python and shell entry points past imports and arguments",
                       ran and not (failed and STOPPED_EARLY.search(said)), where, said)

    def add_skill(self, skill, out):
        began = time.perf_counter()
        try:
            process = subprocess.run([BINARY, "--quiet", "--fail-on", "never", "--out", out, skill],
                                     capture_output=True, text=True, timeout=PATIENCE_S)
            trouble = process.stderr or "crashed" if process.returncode else ""
        except subprocess.TimeoutExpired:
            trouble = "hung"
        seconds = time.perf_counter() - began
        self.count("skills with no crash, hang or refusal", not trouble, skill, trouble)
        if trouble:
            return
        steps = json.loads((out / "metadata.json").read_text())["steps"]
        verdict = json.loads((out / "report.json").read_text())["verdict"]
        self.verdicts[verdict] += 1
        if steps:
            self.seconds.append(seconds)
        if self.details:
            print(f"{verdict}: {skill}: {len(steps)} steps, {duration(seconds)}, {out}", flush=True)
        output = (out / "output.txt").read_bytes()
        for step in steps:
            self.add_step(skill, step, output)

    def table(self):
        table = Table("Collections", ["measure", "result"])
        for what, (holds, total) in self.counts.items():
            table.add(what, f"{holds} of {total} ({holds / total:.1%})")
        if self.seconds:
            ordered = sorted(self.seconds)
            table.add("median skill that has steps", duration(statistics.median(ordered)))
            table.add("99th percentile", duration(ordered[int(0.99 * len(ordered))]))
            table.add("slowest", duration(ordered[-1]))
        for verdict, count in self.verdicts.most_common():
            table.add(f"verdict `{verdict}`", f"{count} ({count / self.verdicts.total():.1%})")
        return table


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the run directories here")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth skill")
    parser.add_argument("--details", action="store_true", help="list each skill and shortfall")
    options = parser.parse_args()
    skills = sorted(path.parent for folder in options.folders for path in folder.rglob("*")
                    if path.name.lower() == "skill.md")
    tally = Tally(options.details)
    with tempfile.TemporaryDirectory() as scratch:
        for number, skill in enumerate(skills[::options.every]):
            out = (options.keep or Path(scratch)) / f"{number}-{skill.name}"
            tally.add_skill(skill, out)
            if not options.keep:
                shutil.rmtree(out, ignore_errors=True)
    print(tally.table())


if __name__ == "__main__":
    main()
