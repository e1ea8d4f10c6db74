#!/bin/bash
#SBATCH --job-name=skillrun
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=skillrun-%A_%a.log
#
# One shard of a batch for each task of an array. The arguments are those of `skillrun batch`.
#
#     job=$(sbatch --parsable --array=0-15 -c 8 skillrun.sbatch queue.txt --logs /shared/logs)
#     sbatch --dependency="afterany:$job" skillrun.sbatch --merge /shared/logs
#
# SKILLRUN names the program, if it is not on the PATH.

# With exec, Slurm's signals reach skillrun itself. A finding is not a failed job.
exec "${SKILLRUN:-skillrun}" batch --fail-on never "$@"
