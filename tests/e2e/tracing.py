"""What the tracer's tests share."""

import functools
import subprocess

from harness import SOURCE


@functools.cache
def built(name, scratch):
    """A static build of programs/NAME.c, in a folder beneath SCRATCH that --ro can show."""
    program = scratch / f"{name}-folder" / name
    program.parent.mkdir()
    subprocess.run(["cc", "-D_GNU_SOURCE", "-static", "-pthread", "-o", program,
                    SOURCE / f"tests/e2e/programs/{name}.c"], check=True)
    return program


def program_for(skillrun, name):
    return built(name, skillrun.scratch.parent)


def having(events, **members):
    """The events with these members; None asks that one be absent."""
    return [event for event in events
            if all(event.get(name) == value for name, value in members.items())]


def the(events, **members):
    found = having(events, **members)
    assert len(found) == 1, (members, found)
    return found[0]
