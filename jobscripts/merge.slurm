#!/usr/bin/env bash
# Joins the shards of array.slurm and writes the report, or names what is missing. It waits with afterany, since with
# afterok it would stay queued for ever after one failed task. See docs/slurm.md.
#
#   sbatch --dependency=afterany:ARRAY [sbatch options] jobscripts/merge.slurm OUT
#
#SBATCH --job-name=lightcone-merge
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --time=01:00:00
set -euo pipefail
# shellcheck source=jobscripts/job.sh
source "${LIGHTCONE_BUILD:-.}/jobscripts/job.sh" ||
  { echo "Submit from the top of the checkout, or set LIGHTCONE_BUILD to the build folder." >&2 && exit 2; }
begin_job "sbatch --dependency=afterany:ARRAY [sbatch options] jobscripts/merge.slurm OUT" 1 $#

"${launcher[@]}" "$build/lightcone" merge "$1"
write_report "$1"
