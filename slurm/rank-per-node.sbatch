#!/bin/bash
# One rank on each node, with a thread per core. A node then holds one copy of its data:
#   sbatch --nodes=8 slurm/rank-per-node.sbatch mine data.dat --min-support 0.1% -o sets.parquet
#SBATCH --job-name=parfimi
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=1:00:00
set -euo pipefail

mpi=${SLURM_MPI_TYPE:-$(parfimi doctor --srun-mpi)}
srun ${mpi:+--mpi=$mpi} --kill-on-bad-exit=1 --cpu-bind=none parfimi "$@"
