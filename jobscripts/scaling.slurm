#!/usr/bin/env bash
# Measures strong and weak scaling of a step and of a study, from one rank to all of the job's, and prints a table.
# See docs/slurm.md.
#
#   sbatch [sbatch options] jobscripts/scaling.slurm SCENARIO [--replicas-per-rank N] [--set KEY=VALUE]...
#
#SBATCH --job-name=lightcone-scaling
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --cpus-per-task=1
#SBATCH --exclusive
#SBATCH --time=01:00:00
set -euo pipefail
# shellcheck source=jobscripts/job.sh
source "${LIGHTCONE_BUILD:-.}/jobscripts/job.sh" ||
  { echo "Submit from the top of the checkout, or set LIGHTCONE_BUILD to the build folder." >&2 && exit 2; }
begin_job "sbatch [sbatch options] jobscripts/scaling.slurm SCENARIO [--replicas-per-rank N] [--set KEY=VALUE]..." 1 $#

python3 "$root/jobscripts/scaling.py" --program "$build/lightcone" --launcher "${launcher[*]@Q}" "$@"
