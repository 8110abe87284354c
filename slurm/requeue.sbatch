#!/bin/bash
# A job longer than the time limit. It saves its work before the limit and queues itself again:
#   sbatch --time=4:00:00 slurm/requeue.sbatch mine data.dat --min-count 5 -o sets.parquet
# The checkpoint is parfimi-JOBID.checkpoint, unless the arguments hold a --checkpoint of their own.
#SBATCH --job-name=parfimi
#SBATCH --ntasks=20
#SBATCH --cpus-per-task=1
#SBATCH --time=1:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

saved=75
status=0
mpi=${SLURM_MPI_TYPE:-$(parfimi doctor --srun-mpi)}
# Killing the other ranks as soon as one exits would hide their status behind the signal's.
srun ${mpi:+--mpi=$mpi} --kill-on-bad-exit=0 --wait=10 \
    parfimi "$1" --checkpoint "parfimi-$SLURM_JOB_ID.checkpoint" "${@:2}" || status=$?
if ((status == saved)); then
    echo "parfimi: run $((${SLURM_RESTART_COUNT:-0} + 1)) is saved; requeueing" >&2
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
