"""The job script on Debian's Slurm, which the test starts in namespaces of its own.

It needs root and the "slurm" packages of scripts/packages.txt: ./dev test-slurm
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from batching import outcomes, run_ids, write_skills  # noqa: E402
from harness import BINARY, SOURCE  # noqa: E402
from processes import wait_for  # noqa: E402

SKILLS = 40
CONFIGURATION = """
ClusterName=test
SlurmctldHost=node(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=/run/munge/munge.socket.2,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
ReturnToService=2
NodeName=node NodeAddr=127.0.0.1 CPUs=4 State=UNKNOWN
PartitionName=all Nodes=node Default=YES State=UP
"""
# The address is for getaddrinfo(), which finds nothing on a host that has only 127.0.0.1. The
# daemons' sockets and key are on a /run that only this namespace sees.
START = """
ip link set lo up; ip address add 192.0.2.1/32 dev lo; hostname node
echo '127.0.0.1 localhost node' >hosts; mount --bind hosts /etc/hosts
mount -t tmpfs -o mode=755 none /run; mkdir /run/munge state spool
mungekey --keyfile /run/munge/key
munged --force --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed
slurmctld; slurmd; echo ready; read -r _ || :
"""


@pytest.fixture
def slurm(tmp_path):
    """Runs a command in the cluster. Its processes all end with the first, when stdin closes."""
    (tmp_path / "slurm.conf").write_text(CONFIGURATION.format(folder=tmp_path))
    env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "SLURM_CONF": str(tmp_path / "slurm.conf"),
           "SKILLRUN": str(BINARY)}
    namespaces = ["--net", "--mount", "--uts"]
    with subprocess.Popen(
            ["unshare", *namespaces, "--pid", "--kill-child", "--mount-proc", "bash", "-ec", START],
            cwd=tmp_path, env=env, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as top:
        assert top.stdout.readline() == "ready\n"
        first = Path(f"/proc/{top.pid}/task/{top.pid}/children").read_text().strip()
        enter = ["nsenter", "--target", first, *namespaces, "--pid", "--wd"]
        yield lambda *argv: subprocess.run([*enter, *map(str, argv)], env=env, text=True,
                                           check=True, stdout=subprocess.PIPE).stdout.strip()


def test_an_array_of_four_with_one_killed_and_requeued_runs_each_skill_once(slurm, tmp_path):
    names = [f"s{number:02}" for number in range(SKILLS)]
    write_skills(tmp_path / "set", {name: f"/bin/sleep 0.5; echo {name}" for name in names})
    logs, script = tmp_path / "logs", SOURCE / "scripts/skillrun.sbatch"
    job = slurm("sbatch", "--parsable", "--array=0-3", script, "set", "--logs", logs, "--jobs", 1)
    wait_for(lambda: len(list(logs.glob(".batch/plans/*"))) == 4)
    plans = [[json.loads(line) for line in (logs / f".batch/plans/{shard}-of-4").open()][1:]
             for shard in range(4)]
    assert sorted(task["skill_name"] for plan in plans for task in plan) == names
    victim = max(range(4), key=lambda shard: len(plans[shard]))

    def finished():
        return [task["dir"] for task in plans[victim]
                if (logs / ".batch/records" / task["key"]).exists()]

    wait_for(lambda: len(finished()) >= 2)
    kept = finished()
    before = {place: run_ids(logs)[place] for place in kept}
    number = slurm("squeue", "--noheader", "--format=%A", "--jobs", f"{job}_{victim}")
    pids = [line.split()[0] for line in slurm("scontrol", "listpids", number).splitlines()[1:]]
    # The oldest is the batch. Slurm's own cancelling would let it end in good order.
    slurm("kill", "-KILL", min(map(int, pids)))
    wait_for(lambda: not slurm("squeue", "--noheader", "--jobs", f"{job}_{victim}"))
    assert len(finished()) < len(plans[victim])
    slurm("scontrol", "requeue", f"{job}_{victim}")
    slurm("sbatch", f"--dependency=afterany:{job}", script, "--merge", logs)
    wait_for(lambda: not slurm("squeue", "--noheader"), seconds=300)

    assert "Restarts=1" in slurm("scontrol", "show", "job", f"{job}_{victim}")
    assert outcomes(logs) == [(name, "clean") for name in names]
    after = run_ids(logs)
    assert sorted(map(os.path.basename, after)) == names and before.items() <= after.items()
