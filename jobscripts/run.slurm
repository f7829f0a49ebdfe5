#!/usr/bin/env bash
# Runs a study across nodes with MPI and OpenMP, then writes its report. Two minutes before its time limit the job
# publishes what it has and requeues itself. See docs/slurm.md.
#
#   sbatch [sbatch options] jobscripts/run.slurm SCENARIO OUT [lightcone options]
#
#SBATCH --job-name=lightcone
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
# shellcheck source=jobscripts/job.sh
source "${LIGHTCONE_BUILD:-.}/jobscripts/job.sh" ||
  { echo "Submit from the top of the checkout, or set LIGHTCONE_BUILD to the build folder." >&2 && exit 2; }
begin_job "sbatch [sbatch options] jobscripts/run.slurm SCENARIO OUT [lightcone options]" 2 $#

run_study "$@"
write_report "$2"
