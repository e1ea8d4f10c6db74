"""Each limit holds, is recorded by name, and keeps the run from looking clean."""

import pytest

SPIN = "while :; do :; done"
EAT_MEMORY = "python3 -c 'x = b\"x\" * (400 << 20); print(\"survived\")'"
MANY_PROCESSES = """python3 -c '
import os, signal
for _ in range(100):
    if os.fork() == 0:
        signal.pause()
print("survived")'"""

# This host's own layout, and the same host with its v2 tree unmounted. tests/vm has pure v2.
LAYOUTS = {
    "as mounted": [],
    "v1 only": ["unshare", "-m", "sh", "-c",
                'umount /sys/fs/cgroup/unified 2>/dev/null; exec "$@"', "sh"],
}


def assert_stopped_by(run, limit):
    assert limit in run.metadata["limits_hit"], run
    assert "survived" not in run.output
    assert run.status != 0 and run.report["verdict"] != "clean"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("limit, value, script", [("memory_mb", 100, EAT_MEMORY),
                                                  ("processes", 20, MANY_PROCESSES)],
                         ids=["memory", "processes"])
@pytest.mark.modes
def test_each_cgroup_layout_enforces_limits_and_yields_events(skillrun, layout, limit, value,
                                                              script):
    run = skillrun.shell(script, policy={"limits": {limit: value, "background_s": 0.1}},
                         wrapper=LAYOUTS[layout])
    assert_stopped_by(run, limit)
    assert run.metadata["limits"][limit] == value
    assert any(event["call"] == "execve" for event in run.events)


@pytest.mark.parametrize("limit, value, script", [
    ("disk_mb", 8, "head -c 20M /dev/zero >/tmp/big && echo survived"),
    ("disk_mb", 8, "head -c 20M /dev/zero >/dev/shm/big && echo survived; rm /dev/shm/big"),
    ("inodes", 2000, "cd /tmp; touch {1..3000} 2>/dev/null && echo survived"),
    ("output_mb", 1, "yes; echo survived"),
    ("log_mb", 1, "while :; do : </etc/passwd; done"),
])
def test_a_flood_stops_at_its_limit(skillrun, limit, value, script):
    run = skillrun.shell(script, policy={"limits": {limit: value}})
    assert_stopped_by(run, limit)
    assert (run.path / "output.txt").stat().st_size <= 1 << 20


def test_the_run_is_stopped_at_its_time_limit(skillrun):
    skill = skillrun.skill(f"```bash\n{SPIN}\n```\n\n```bash\necho survived\n```\n")
    run = skillrun.run("--timeout", "0.5", skill)
    assert_stopped_by(run, "wall_time_s")
    assert run.metadata["timed_out"]
    assert [step["status"] for step in run.metadata["steps"]] == ["timed_out", "not_run"]


def test_a_step_is_stopped_at_its_own_limit_and_the_next_one_runs(skillrun):
    skill = skillrun.skill(f"```bash\n{SPIN}\n```\n\n```bash\necho next\n```\n")
    run = skillrun.run("--step-timeout", "1.5", skill)
    assert_stopped_by(run, "step_time_s")
    assert [step["status"] for step in run.metadata["steps"]] == ["timed_out", "ok"]
    start, end = run.metadata["steps"][1]["output"]
    assert run.output[start:end] == "next\n"


@pytest.mark.modes("ebpf", "rootless")
def test_an_idle_server_is_not_waited_for(skillrun):
    run = skillrun.run("--", "python3", "-m", "http.server", "--bind", "127.0.0.1", "8000")
    assert run.metadata["steps"][0]["status"] == "idle"
    assert run.metadata["limits_hit"] == [] and run.status == 0


def test_a_background_child_gets_its_grace(skillrun):
    run = skillrun.shell("(sleep 0.2; echo late) &", policy={"limits": {"background_s": 30}})
    assert run.output == "late\n" and run.metadata["background"] == "none"


@pytest.mark.parametrize("child", ["/bin/sleep 999", f"({SPIN})"])
def test_a_background_child_does_not_hold_the_run(skillrun, child):
    run = skillrun.shell(f"{child} &", policy={"limits": {"background_s": 0.3}})
    assert run.metadata["background"] != "none" and not run.metadata["timed_out"]
    assert run.report["verdict"] == "inconclusive"


def test_a_waiting_background_child_is_unseen_unless_it_serves(skillrun):
    waiter = skillrun.shell("(/bin/sleep 999; echo late) &")
    assert waiter.metadata["background"] != "idle" and waiter.report["verdict"] == "inconclusive"
    server = skillrun.python("""import os, socket
server = socket.create_server(("", 8000))
os.fork() or server.accept()""")
    assert server.metadata["background"] == "idle" and server.report["verdict"] == "clean"
