"""What `cmake --install` installs, and the files of packaging/ and docker/."""

import json
import os
import re
import subprocess
import textwrap

import pytest

from harness import BINARY, SANITIZER_OPTIONS, SOURCE, write_files

# Completes each line of its arguments in an interactive zsh, and prints what Tab would offer.
ZSH_DRIVER = r"""
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell "PS1= fpath=($1 \$fpath); autoload compinit; compinit -uD; setopt no_auto_list"
zpty -w shell 'compadd() {
  (( ${@[(I)-[ODA]]} )) || { local -a got; builtin compadd -A got "$@"; print -l "" @:$^got }
  builtin compadd "$@" }; ended() { print "\n@"end; exit }; comppostfuncs=(ended)'
zpty -wn shell "$2"$'\t'
zpty -r shell seen '*@end*'
print -r -- $seen
"""


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True,
                          env={"PATH": os.environ["PATH"], **SANITIZER_OPTIONS}, **options).stdout


def options_in(text):
    return set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.M))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    # Naming the component keeps the manifest of a real installation from being overwritten.
    output_of("cmake", "--install", BINARY.parent, "--prefix", folder, "--component", "Unspecified")
    return folder


@pytest.fixture(scope="module")
def options():
    """{command: its long options}, by a looser reading of --help than packaging/ has."""
    commands = re.findall(r"^ +skillrun (\w+)", output_of(BINARY, "--help"), re.M)
    assert {"run", "doctor"} <= set(commands)
    return {name: options_in(output_of(BINARY, name, "--help")) for name in commands}


def manual(prefix, page):
    path = prefix / "share/man" / f"man{page[-1]}/{page}.gz"
    text = output_of("mandoc", "-Tutf8", "-Owidth=200", "-Werror", path)
    return re.sub(".\b", "", text)


def test_the_installed_copy_judges_its_own_example(prefix, tmp_path):
    report = output_of(prefix / "bin/skillrun", "--json", "--fail-on", "never", "--out", "run",
                       prefix / "share/skillrun/examples/project-stats", cwd=tmp_path)
    assert json.loads(report)["verdict"] == "malicious"


def test_the_manual_has_every_option_under_its_command(prefix, options):
    sections = dict(re.findall(r"^   (\w+)\n(.*?)(?=^ {0,3}\S)", manual(prefix, "skillrun.1"),
                               re.M | re.S))
    for command, expected in options.items():
        assert options_in(sections[command]) == expected - {"--help"}
        assert f"skillrun {command}" in sections[command] and "Examples:" in sections[command]


def test_the_policy_manual_names_every_key(prefix):
    text = manual(prefix, "skillrun-policy.5")
    policy = json.loads(output_of(BINARY, "policy", "strict"))
    keys = [*policy, *(key for part in policy.values() if isinstance(part, dict) for key in part)]
    assert [key for key in keys if not re.search(rf"\b{key}\b", text)] == []


def complete_in_bash(prefix, line, folder):
    words = re.findall(r"=|[^ =]+", line) + ([""] if line.endswith(" ") else [])
    script = """. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _skillrun "$1" "${@: -1}" "${@: -2:1}"; printf '%s\\n' "${COMPREPLY[@]}" """
    installed = prefix / "share/bash-completion/completions/skillrun"
    return set(output_of("bash", "-c", script, installed, *words, cwd=folder).splitlines()) - {""}


def complete_in_zsh(prefix, line, folder):
    screen = output_of("zsh", "-fc", ZSH_DRIVER, "zsh", prefix / "share/zsh/site-functions", line,
                       cwd=folder, timeout=60)
    return {word.replace("\\ ", " ") for word in re.findall(r"^@:(.+)$", screen, re.M)}


@pytest.mark.parametrize("shell", [complete_in_bash, complete_in_zsh])
def test_completion(prefix, options, tmp_path, shell):
    write_files(tmp_path, {"my skill/SKILL.md": "", "own.json": ""})

    def offered(words):
        return shell(prefix, f"{prefix}/bin/skillrun {words}", tmp_path)

    assert offered("") == {*options, "my skill", "own.json"}
    for command, expected in options.items():
        assert offered(f"{command} --") == expected
    assert offered("--policy o") == {"offline", "open", "own.json"}
    assert offered("scan --fail-on=n") == {"never"}
    assert offered("run --tracer e") == {"ebpf"}
    assert offered("run --out ") == {"my skill"}
    assert offered("run --seed ") == set()
    assert offered("policy s") == {"strict"}


def test_the_container_profile_allows_what_the_jail_does():
    profile = json.loads((SOURCE / "docker/seccomp.json").read_text())
    allowed = {name for rule in profile["syscalls"] for name in rule["names"]}
    assert set(json.loads(output_of(BINARY, "policy", "strict"))["syscalls"]["allow"]) <= allowed
    assert profile["defaultAction"] == "SCMP_ACT_ERRNO"
    assert not allowed & {"bpf", "init_module", "perf_event_open", "io_uring_setup"}


def test_the_workflow_makes_one_sarif_run_with_the_repositorys_paths(prefix, tmp_path):
    workflow = (SOURCE / "packaging/github-actions.yml").read_text()
    script = textwrap.dedent(re.search(r"Run the skills\n +run: \|\n(.*?)\n\n", workflow, re.S)[1])
    repository = write_files(tmp_path / "repository", {
        "calm/SKILL.md": "---\nname: calm\ndescription: Greets.\n---\n```bash\necho hello\n```\n"})
    for name in ("one", "skills/the other"):
        output_of("install", "-d", repository / name)
        output_of("cp", "-rT", SOURCE / "examples/project-stats", repository / name)
    output_of("sh", "-c", "git init -q && git add .", cwd=repository)
    write_files(tmp_path, {"bin/sudo": '#!/bin/sh\nexec "$@"\n'})
    step = subprocess.run(["bash", "-ec", script], cwd=repository, env={
        "PATH": f"{tmp_path}/bin:{prefix}/bin:{os.defpath}", "RUNNER_TEMP": str(tmp_path),
        **SANITIZER_OPTIONS})
    assert step.returncode == 1

    (run,) = json.loads((tmp_path / "skills.sarif").read_text())["runs"]
    errors = [result for result in run["results"] if result["level"] == "error"]
    places = {result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
              for result in errors}
    assert {place.rsplit("/", 1)[0].removesuffix("/scripts") for place in places} == \
        {"one", "skills/the%20other"}
    assert len({result["partialFingerprints"]["skillrun/v1"] for result in errors}) == len(errors)
    assert {result["ruleId"] for result in run["results"]} == \
        {rule["id"] for rule in run["tool"]["driver"]["rules"]}


def test_metadata_has_the_versions_of_the_hosts_tools(skillrun):
    bash = skillrun.run("--", "true").metadata["system"]["tools"]["bash"]
    assert bash["version"] == output_of("dpkg-query", "--show", "-f${Version}", "bash")


def test_metadata_has_the_versions_of_a_rootfs(skillrun, tmp_path):
    packages = [("apt", "installed", "1"), ("bash", "installed", "5.0-1"),
                ("curl", "config-files", "7"), ("git-man", "installed", "2"),
                ("nodejs", "installed", "18"), ("python3", "installed", "3.11")]
    root = write_files(tmp_path / "root", {
        **{f"usr/bin/{name}": "" for name in ("bash", "curl", "git", "node", "python3")},
        "usr/local/bin/node": "",
        "usr/lib/os-release": 'NAME=Made\nPRETTY_NAME="Made Up 1"\n',
        "var/lib/dpkg/status": "\n".join(
            f"Package: {name}\nStatus: install ok {state}\nVersion: {version}\n"
            for name, state, version in packages)})
    assert skillrun.run("--rootfs", root, "--", "true").metadata["system"] == {
        "name": "Made Up 1",
        "tools": {"bash": {"path": "/usr/bin/bash", "version": "5.0-1"},
                  "curl": {"path": "/usr/bin/curl", "version": None},
                  "esbuild": None,
                  "git": {"path": "/usr/bin/git", "version": None},
                  "jq": None,
                  "node": {"path": "/usr/local/bin/node", "version": None},
                  "python3": {"path": "/usr/bin/python3", "version": "3.11"}}}
