"""Runs scripts and skills with no way out, and reads their reports. PYTEST_DONT_REWRITE"""

import json

import pytest

from harness import Skillrun

# The jail has a network of its own, and skillrun itself gets one with no interface.
NO_NETWORK = ("unshare", "--net")


class Judge(Skillrun):
    def start(self, *arguments, **options):
        return super().start(*arguments, **{"wrapper": NO_NETWORK, **options})

    def skill(self, body, files=None, name="sample", frontmatter=""):
        folder = super().skill(body, files, name)
        text = folder / "SKILL.md"
        if frontmatter:
            text.write_text(text.read_text().replace("name:", f"{frontmatter}\nname:", 1))
        return folder

    def block(self, script, *arguments, files=None, **options):
        """Runs a skill that has one shell block."""
        return self.run(self.skill(f"```bash\n{script}\n```\n", files), *arguments, **options)

    def again(self, run, *arguments):
        """The report of judging a stored run again."""
        process = self.call("analyze", "--json", *arguments, run.path)
        assert process.returncode in (0, 1, 3), process.stderr
        return json.loads(process.stdout)

    def as_if(self, run, stand_in, real, name="network.jsonl"):
        """The report that the run would have had with a real address in place of a made-up one."""
        log = run.path / name
        assert stand_in in log.read_text()
        log.write_text(log.read_text().replace(stand_in, real))
        return self.again(run)


def rules(report, group="findings"):
    """What the behaviour rules raised. The text rules have tests of their own."""
    return {finding["rule"] for finding in report[group] if finding["basis"] != "text"}


def only(report, rule):
    found = [each for each in report["findings"] + report["notes"] if each["rule"] == rule]
    assert len(found) == 1, report
    return found[0]


def gaps(report):
    return {gap["kind"] for gap in report["gaps"]}


@pytest.fixture
def judge(tmp_path):
    return Judge(tmp_path)
