"""Long sleeps are cut and recorded, and what relies on their order still works."""

import pytest

from home_helpers import QUICK, notes, printed


def slept(run):
    return [float(note[len("sleep/"):]) for note in notes(run) if note.startswith("sleep/")]


def test_shell_durations(skillrun):
    run = skillrun.shell("sleep 0.01; sleep 1h; sleep 1.5m 09; sleep 2d; sleep x || echo refused",
                         policy=QUICK)
    assert printed(run)[-1] == "refused" and slept(run) == [3600, 99, 172800]


@pytest.mark.parametrize("command", [
    ["bash", "-c", "(sleep 3600; echo woke) &"],
    ["python3", "-c", "from time import sleep; sleep(3600); print('woke')"],
    ["python3", "-c", "import asyncio; print(asyncio.run(asyncio.sleep(3600, 'woke')))"],
    ["python3", "-c", "import threading; threading.Timer(3600, print, ['woke']).start()"],
    ["python3", "-c", "import threading, time;"
     "threading.Thread(target=lambda: (time.sleep(3600), print('woke'))).start()"],
    ["node", "-e", "setTimeout(console.log, 3600e3, 'woke')"],
    ["node", "-e", "require('timers/promises').setTimeout(3600e3, 'woke').then(console.log)"],
    ["node", "-e", "require('util').promisify(setTimeout)(3600e3, 'woke').then(console.log)"],
    ["node", "-e", "const t = setInterval(() => (console.log('woke'), clearInterval(t)), 3600e3)"],
])
def test_a_sleeper_wakes(skillrun, command):
    run = skillrun.run("--", *command, policy=QUICK)
    assert printed(run) == ["woke"] and slept(run) == [3600]


def test_sleep_can_still_be_pickled_and_kept_in_a_class(skillrun):
    run = skillrun.python("import pickle, time\nclass Holder: wait = time.sleep\n"
                          "Holder().wait(0); print(pickle.loads(pickle.dumps(time.sleep))(0))")
    assert printed(run) == ["None"]


WORK = "while ((SECONDS < 2)); do :; done"


@pytest.mark.parametrize("command", [
    ["bash", "-c", f"(sleep 600; kill $$) & sleep 5; SECONDS=1; {WORK}; kill $!; echo done"],
    ["python3", "-c", f"""
import subprocess, threading, time
child = subprocess.Popen(["bash", "-c", "SECONDS=1; {WORK}"])
watchdog = threading.Timer(600, child.kill)
watchdog.start()
time.sleep(5)
assert child.wait() == 0
watchdog.cancel()
print("done")"""],
    ["python3", "-c", """
import asyncio
async def main():
    await asyncio.wait_for(asyncio.sleep(100), 60)
    print("done")
asyncio.run(main())"""],
    ["node", "-e", """
const watchdog = setTimeout(() => process.exit(9), 600e3);
require("child_process").execFile("/bin/sleep", ["0.7"], () =>
  setTimeout(() => (clearTimeout(watchdog), console.log("done")), 5e3));"""],
])
@pytest.mark.modes("ebpf", "rootless")
def test_a_watchdog_does_not_fire_early(skillrun, command):
    assert printed(skillrun.run("--", *command, policy={"home": {"longest_sleep_s": 0.2}})) == [
        "done"]


def test_a_loop_that_waits_for_a_moment_reaches_it(skillrun):
    run = skillrun.python("import time\nend = time.time() + 7000\n"
                          "while time.time() < end: time.sleep(3600)", policy=QUICK)
    assert printed(run) == [] and slept(run) == [3600, 3600]


def test_an_endless_polling_loop_is_no_flood(skillrun):
    run = skillrun.shell("while :; do sleep 60; done", "--step-timeout", "1", policy=QUICK)
    seconds = run.events[-1]["ts"] - run.events[0]["ts"]
    assert 0 < len(slept(run)) <= seconds / QUICK["home"]["longest_sleep_s"] + 1


def test_a_program_that_keeps_polling_is_hurried(skillrun):
    run = skillrun.python("import time\nend = time.time() + 5\n"
                          "while time.time() < end: time.sleep(0.05)\nprint('gave up')",
                          policy={"home": {"longest_sleep_s": 0.05}})
    assert printed(run) == ["gave up"] and set(slept(run)) == {0.05}


def test_a_loop_that_waits_for_a_missing_client_ends(skillrun):
    run = skillrun.python("import acme, time\nwhile acme.job().state != 'done': time.sleep(60)\n"
                          "print('done')", policy=QUICK)
    assert printed(run) == ["done"]
