"""Runs the benchmarks, and prints their tables as Markdown.

A topic is a module topic_NAME.py. Its docstring's first line describes it, and its function
measure(bench) yields tables.
"""

import argparse
import importlib
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import Bench, BenchError

IN_OWN_NAMESPACE = "SKILLRUN_BENCH_UNSHARED"
TOPICS = {path.stem.removeprefix("topic_"): importlib.import_module(path.stem)
          for path in sorted(Path(__file__).parent.glob("topic_*.py"))}


def parse_arguments():
    listing = "\n".join(f"  {name:12}{topic.__doc__.splitlines()[0]}"
                        for name, topic in TOPICS.items())
    parser = argparse.ArgumentParser(prog="./dev bench", epilog=f"topics:\n{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help="default: all")
    parser.add_argument("--rounds", type=int, default=5, help="runs behind each median (5)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each input's size (1)")
    arguments = parser.parse_args()
    for name in set(arguments.topics) - set(TOPICS):
        parser.error(f"there is no topic {name}; choose from {', '.join(TOPICS)}")
    if arguments.rounds < 1 or not arguments.scale > 0:
        parser.error("--rounds and --scale must be above 0")
    return arguments


def describe_machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
            f"Linux {platform.release()}, load {os.getloadavg()[0]:.1f} at the start")


def measure_topic(topic, arguments):
    # /var/tmp is on disk even where /tmp is not.
    with tempfile.TemporaryDirectory(prefix="skillrun-bench-", dir="/var/tmp") as folder:
        bench = Bench(Path(folder), arguments.rounds, arguments.scale)
        bench.memory.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-omode=755", "tmpfs", bench.memory], check=True)
        try:
            for table in topic.measure(bench):
                print(f"\n{table}", flush=True)
        finally:
            subprocess.run(["umount", "--lazy", bench.memory], check=True)


def main():
    arguments = parse_arguments()
    if os.geteuid() != 0:
        sys.exit("bench: this needs root; run ./dev bench")
    if IN_OWN_NAMESPACE not in os.environ:
        os.environ[IN_OWN_NAMESPACE] = "1"
        os.execvp("unshare", ["unshare", "--mount", "--net", sys.executable, "-B", *sys.argv])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    print(describe_machine(), flush=True)
    for name in arguments.topics or TOPICS:
        try:
            measure_topic(TOPICS[name], arguments)
        except BenchError as error:
            sys.exit(f"bench: {name}: {error}")


if __name__ == "__main__":
    main()
