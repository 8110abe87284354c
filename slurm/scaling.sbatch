#!/bin/bash
# The same job on 1, 2, 4 ... ranks of one thread, up to all the tasks, with a table of speed-ups:
#   sbatch --ntasks=64 slurm/scaling.sbatch count data.dat --min-support 0.1%
# Each run's output and --stats file go to parfimi-JOBID.scaling/. Times include start-up.
#SBATCH --job-name=parfimi-scaling
#SBATCH --ntasks=20
#SBATCH --cpus-per-task=1
#SBATCH --time=1:00:00
set -euo pipefail

mpi=${SLURM_MPI_TYPE:-$(parfimi doctor --srun-mpi)}
runs=parfimi-$SLURM_JOB_ID.scaling
mkdir -p "$runs"

run() {
    local ranks=$1 nodes=$(($1 < SLURM_JOB_NUM_NODES ? $1 : SLURM_JOB_NUM_NODES))
    srun ${mpi:+--mpi=$mpi} --kill-on-bad-exit=1 --nodes="$nodes" --ntasks="$ranks" \
        parfimi "${@:2}" --threads 1 --quiet --stats "$runs/$ranks.json" >"$runs/$ranks.out"
}

run "$SLURM_NTASKS" "$@" # Off the clock: it compiles the kernels and warms the file cache.
printf 'ranks\tseconds\tspeed-up\n'
for ((doubled = 1; doubled < 2 * SLURM_NTASKS; doubled *= 2)); do
    ranks=$((doubled < SLURM_NTASKS ? doubled : SLURM_NTASKS))
    began=$(date +%s%3N)
    run "$ranks" "$@"
    took=$(($(date +%s%3N) - began))
    awk -v ranks="$ranks" -v took="$took" -v alone="${alone:=$took}" \
        'BEGIN { printf "%d\t%.2f\t%.2f\n", ranks, took / 1000, alone / took }'
done
