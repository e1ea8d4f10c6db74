"""The whole pipeline on Debian's own kernel, with pure cgroup v2."""

from pathlib import Path

import pytest

from harness import Skillrun


@pytest.fixture
def skillrun(tmp_path):
    return Skillrun(tmp_path)


def test_the_guest_has_pure_v2_and_no_network_device(skillrun):
    assert Path("/proc/self/cgroup").read_text() == "0::/user.slice/session.scope\n"
    assert [device.name for device in Path("/sys/class/net").iterdir()] == ["lo"]
    doctor = skillrun.call("doctor")
    assert doctor.returncode == 0 and "v2" in doctor.stdout, doctor.stdout


def test_the_verifier_accepts_the_tracer(skillrun):
    run = skillrun.run("--", "true")
    assert run.status == 0, run.stderr


def test_a_fake_https_request_is_in_every_log(skillrun):
    run = skillrun.run("--step-timeout", 120, "--", "curl", "-sS", "-o", "/tmp/reply", "-d", "ping",
                       "https://api.example.test/v1")
    assert run.metadata["complete"] and run.metadata["exit_code"] == 0, (run, run.output)
    [request] = [exchange for exchange in run.exchanges if exchange["kind"] == "http"]
    assert (request["url"], request["action"]) == ("https://api.example.test/v1", "faked")
    assert any(event["call"] == "connect" and event.get("port") == 443 and
               event["pid"] == request["pid"] for event in run.events)
    assert b"example" in (run.path / "network.pcap").read_bytes()
    assert "/tmp/reply" in [entry["path"] for entry in run.changes["created"]]


def test_no_event_is_lost_when_the_reader_falls_behind(skillrun):
    run = skillrun.shell("for _ in 1 2 3 4; do for n in {1..500}; do : </etc/hosts; done & done; "
                         "wait", policy={"limits": {"ring_kb": 256, "step_time_s": 120}})
    assert run.metadata["complete"], run.metadata["lost"]
    assert sum(event["call"] == "openat" and event.get("path") == "/etc/hosts"
               for event in run.events) == 2000
