#!/bin/bash
# One rank on each core. sbatch's options come before the script, and parfimi's after it:
#   sbatch --ntasks=200 slurm/rank-per-core.sbatch mine data.dat --min-support 0.1% -o sets.parquet
#SBATCH --job-name=parfimi
#SBATCH --ntasks=20
#SBATCH --cpus-per-task=1
#SBATCH --time=1:00:00
set -euo pipefail

mpi=${SLURM_MPI_TYPE:-$(parfimi doctor --srun-mpi)}
srun ${mpi:+--mpi=$mpi} --kill-on-bad-exit=1 parfimi "$@"
