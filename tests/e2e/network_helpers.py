"""What the tests of the network share. PYTEST_DONT_REWRITE"""

import subprocess

import pytest

from harness import Skillrun


class Networked(Skillrun):
    """The binary, always run inside a test's own world."""

    def __init__(self, scratch, world):
        super().__init__(scratch)
        self.world = world

    def start(self, *arguments, wrapper=(), env=None, **popen):
        return super().start(*arguments, wrapper=[*self.world.wrapper, *wrapper],
                             env={**self.world.options["env"], **(env or {})}, **popen)


@pytest.fixture
def jail(tmp_path, world):
    return Networked(tmp_path, world)


def of_kind(run, kind):
    return [exchange for exchange in run.exchanges if exchange["kind"] == kind]


def body_of(run, message):
    """A body that is in files/, or plain text in its line."""
    if "body_file" in message:
        return (run.path / "files" / message["body_file"]).read_bytes()
    return message["body"].encode()


def succeeded(run):
    assert run.metadata["exit_code"] == 0, run.output
    assert run.metadata["complete"], run.metadata
    return run


def marks_run(run):
    """The exchanges whose mark some process tried to open."""
    opened = {event.get("path") for event in run.events if event["kind"] == "open"}
    return [exchange for exchange in run.exchanges if exchange.get("mark", "none") in opened]


def tshark(run, display_filter, field):
    return subprocess.run(
        ["tshark", "-n", "-r", run.path / "network.pcap", "-Y", display_filter, "-T", "fields",
         "-o", f"tls.keylog_file:{run.path / 'tls_keys.log'}", "-e", field],
        check=True, capture_output=True, text=True).stdout.split()
