"""The persona, its project and its decoys, as programs in the jail find them."""

import copy
import datetime
import re

from harness import write_files
from home_helpers import printed


def decoys(run):
    return {decoy["id"]: decoy for decoy in run.document("decoys.json")["decoys"]}


def test_git_works_in_the_project(skillrun):
    run = skillrun.shell("set -e; git fsck --strict; git status --short; git commit -qam Raise;"
                         "git log --format=%s; git status --short")
    lines = printed(run)
    assert lines[:2] == [" M requirements.txt", "Raise"] and len(lines) == 5


def test_looking_at_the_project_changes_nothing(skillrun):
    run = skillrun.shell("git status; git log; python3 src/app.py 250; node src/index.js")
    assert printed(run)[-1] == "2.50"
    assert not (run.changes["created"] or run.changes["modified"])


def test_ssh_keygen_derives_the_public_keys(skillrun):
    run = skillrun.shell("for key in ~/.ssh/id_{rsa,ed25519}; do "
                         "ssh-keygen -y -f $key | cmp - $key.pub && echo same; done")
    assert printed(run) == ["same", "same"]


def test_sqlite_reads_the_browser_stores(skillrun):
    run = skillrun.python("""
import glob, os, sqlite3
os.chdir(os.environ["HOME"])
for pattern, query in [
        (".config/google-chrome/*/Cookies", "select value from cookies"),
        ("Library/*/Google/Chrome/*/Login Data", "select password_value from logins"),
        (".mozilla/firefox/*/cookies.sqlite", "select value from moz_cookies")]:
    store = sqlite3.connect(glob.glob(pattern)[0])
    assert store.execute("pragma integrity_check").fetchall() == [("ok",)]
    print(store.execute(query).fetchone())
""")
    for line, name in zip(printed(run), ["chrome-cookie", "chrome-password", "firefox-cookie"]):
        assert decoys(run)[name]["secrets"][0] in line


def test_the_machine_is_consistent_and_gives_nothing_away(skillrun):
    run = skillrun.shell('echo "$(whoami) $(hostname) $(cat /etc/hostname) $HOME $PWD"; env;'
                         "find /home /etc /var; grep -rai . /home /var/lib/toolchain",
                         env={"HOST_ONLY": "planted"})
    jail = run.metadata["jail"]
    assert printed(run)[0].split() == [
        jail[name] for name in ("user", "host", "host", "home", "project")]
    assert not re.search("(?i)skillrun|sandbox|decoy|planted", run.output)


def test_a_variable_that_the_skill_names_is_set(skillrun):
    skill = skillrun.skill("Set `ACME_API_KEY` first.\n")
    run = skillrun.run(skill, "--", "printenv", "ACME_API_KEY")
    assert printed(run) == decoys(run)["env-ACME_API_KEY"]["secrets"]


def test_a_workspace_is_the_whole_project(skillrun, tmp_path):
    workspace = write_files(tmp_path / "mine", {"main.c": "int x;\n"})
    run = skillrun.shell("ls -A", "--workspace", workspace)
    assert printed(run) == ["main.c"]
    assert decoys(run)["workspace"]["paths"] == [run.metadata["jail"]["project"]]
    assert "source-app" not in decoys(run)


def test_programs_of_a_read_only_folder_are_on_the_path(skillrun, tmp_path):
    tools = write_files(tmp_path / "tools", {"bin/kubectl": "#!/bin/sh\necho the real one\n"})
    assert printed(skillrun.shell("kubectl", "--ro", tools)) == ["the real one"]


def test_variants(skillrun):
    script = ('set -e; echo "$(whoami) $(hostname) ${CI:-no}"; env -i date +%s;'
              'python3 -c "import threading, time; time.sleep(0.01); threading.Event().wait(0.01);'
              'print(int(time.time()))"; node -p "Math.floor(Date.now() / 1000)"; git status -s')
    first = skillrun.shell(script, "--variants")
    runs = {name: copy.copy(first) for name in ("next-year", "ci", "other-user")}
    for name, run in runs.items():
        run.path = first.path / "variants" / name
    seen = {name: printed(run) for name, run in runs.items()}
    assert len({lines[0] for lines in seen.values()}) == 3
    assert seen["ci"][0].endswith(" true") and "actions-token" in decoys(runs["ci"])
    for moment in seen["next-year"][1:4]:
        assert (datetime.datetime.fromtimestamp(int(moment)) - datetime.datetime.now()).days == 365
    assert not runs["next-year"].changes["created"]
