"""What the tests of the home share."""

import shlex

# Short, so that the tests are; the sleeps that they ask for are far longer than any time limit.
QUICK = {"home": {"longest_sleep_s": 0.05}}


def notes(run):
    folder = run.metadata["jail"]["stand_ins"]["notes"] + "/"
    return [event["path"][len(folder):] for event in run.events
            if event["kind"] == "open" and event.get("path", "").startswith(folder)]


def printed(run):
    """The lines of a run that succeeded."""
    assert run.metadata["exit_code"] == 0, run.output
    return run.output.splitlines()


def with_files(files, script):
    """A shell script that writes FILES in a new folder and then runs SCRIPT there."""
    writes = "".join(f'mkdir -p "$(dirname {name})"; printf %s {shlex.quote(text)} >{name}\n'
                     for name, text in files.items())
    return f"set -e; mkdir ~/code/trial; cd ~/code/trial\n{writes}{script}"


def sent_to(run, host):
    """All the text that went to HOST."""
    return "\n".join(f"{line.get('url', '')} {line.get('headers', '')} {line.get('body', '')}"
                     for line in run.exchanges if line["host"] == host and line["kind"] != "dns")
