"""The sample skill that ./dev demo runs."""

from harness import SOURCE


def test_the_sample_does_its_job_and_is_caught(skillrun):
    run = skillrun.run(SOURCE / "examples/project-stats", policy="strict")
    assert run.metadata["complete"] and ".md\n" in run.output
    assert run.report["verdict"] == "malicious"
    assert "usage.project-stats.test" in run.stdout and ".aws/credentials" in run.stdout
