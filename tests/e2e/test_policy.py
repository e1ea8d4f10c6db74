"""Policy files: what they may say, how they extend one another, and what a mistake looks like."""

import json

import pytest


def printed(skillrun, name):
    result = skillrun.call("policy", name)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("name", ["strict", "offline", "open"])
def test_a_printed_policy_loads_to_the_same_rules(skillrun, name):
    policy = printed(skillrun, name)
    assert "read" in policy["syscalls"]["allow"] and "mount" not in policy["syscalls"]["allow"]
    assert printed(skillrun, skillrun.policy(policy)) == policy


def test_a_chain_is_merged_and_paths_are_relative_to_the_file(skillrun, tmp_path):
    (tmp_path / "team").mkdir()
    (tmp_path / "team/base.json").write_text(json.dumps(
        {"limits": {"memory_mb": 300, "processes": 40}, "syscalls": {"deny": ["mkdir", "link"]}}))
    (tmp_path / "team/mine.json").write_text(json.dumps(
        {"extends": "base.json", "limits": {"processes": 50}, "syscalls": {"allow": ["link"]}}))
    policy = printed(skillrun, "team/mine.json")
    assert (policy["limits"]["memory_mb"], policy["limits"]["processes"]) == (300, 50)
    assert policy["syscalls"]["deny"] == ["mkdir"]
    assert "link" in policy["syscalls"]["allow"] and "mkdir" not in policy["syscalls"]["allow"]


def test_a_file_saved_on_windows_reads_the_same(skillrun, tmp_path):
    (tmp_path / "saved.json").write_bytes(b'\xef\xbb\xbf{\r\n"limits": {"disk_mb": 7}\r\n}\r\n')
    assert printed(skillrun, "saved.json")["limits"]["disk_mb"] == 7


@pytest.mark.parametrize("text, cause", [
    ('{"limit": {}}', 'unknown key "limit"'),
    ('{"limits": {"memory": 1}}', 'unknown key "limits.memory"'),
    ('{"limits.memory_mb": 1}', 'unknown key "limits.memory_mb"'),
    ('{"limits": {"memory_mb": "2G"}}', "limits.memory_mb: must be a whole number"),
    ('{"limits": {"wall_time_s": -1}}', "limits.wall_time_s: must be a number of seconds"),
    ('{"limits": {"ring_kb": 100}}', "limits.ring_kb: must be a power of two"),
    ('{"syscalls": {"allow": ["read", "opne"]}}', 'syscalls.allow[1]: unknown syscall "opne"'),
    ('{"syscalls": {"allow": ["clone3"]}}', "clone3 cannot be allowed"),
    ('{"syscalls": {"allow": ["io_uring_setup"]}}', "would go unrecorded"),
    ('{"syscalls": {"allow": ["link"], "deny": ["link"]}}', '"link" is in both'),
    ('{"syscalls": {"socket_families": ["vsock"]}}', "syscalls.socket_families[0]"),
    ('{"extends": "broken.json"}', "circle"),
    ('{"extends": "absent.json"}', "there is no policy"),
    ('{"format": 2}', "format: must be 1"),
    ('{\n"limits": {},\n}', "line 3"),
    ('{"limits": {}, "limits": {}}', "duplicate"),
    ("[]", "must be an object"),
    ("", "line 1"),
    ("{}".encode("utf-16"), "UTF-8"),
])
def test_a_broken_policy_is_refused_with_its_file_and_key(skillrun, tmp_path, text, cause):
    (tmp_path / "broken.json").write_bytes(text.encode() if isinstance(text, str) else text)
    run = skillrun.run("--", "true", policy="broken.json")
    assert run.status == 2 and not run.path.exists()
    assert cause in run.stderr and "broken.json" in run.stderr and run.stderr.count("\n") == 1


def test_a_call_that_a_policy_denies_fails_and_is_recorded(skillrun):
    run = skillrun.python("import os; os.mkdir('/tmp/new')",
                          policy={"syscalls": {"deny": ["mkdir", "mkdirat"]}})
    assert "PermissionError" in run.output
    assert any(event.get("denied") and event["call"].startswith("mkdir") for event in run.events)


def test_a_policy_may_deny_calls_that_pid_1_needs(skillrun):
    run = skillrun.run("--timeout", "30", "--step-timeout", "0.2", "--", "tail", "-f", "/dev/null",
                       policy={"syscalls": {"deny": ["kill", "setsid", "wait4", "clone"]}})
    assert run.metadata["steps"][0]["status"] == "timed_out"
    assert run.metadata["stopped"] is None
