"""A batch's shared tracer on Debian's own kernel."""

from batching import LEAK, outcomes, write_skills
from harness import Skillrun


def test_the_verifier_accepts_the_tracer_of_a_batch(tmp_path):
    skillrun = Skillrun(tmp_path, "ebpf")
    write_skills(tmp_path / "set", {"a": "echo a", "b": "echo b", "leak": LEAK})
    done = skillrun.call("batch", "set", "--logs", "logs", "--jobs", 2, "--tracer", "ebpf",
                         "--step-timeout", 120)
    assert done.returncode == 1, done.stderr
    assert outcomes(tmp_path / "logs") == [("a", "clean"), ("b", "clean"), ("leak", "malicious")]
