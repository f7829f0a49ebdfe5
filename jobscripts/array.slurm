#!/usr/bin/env bash
# Each task of this array runs the shard that its index names, and requeues itself before its time limit.
# merge.slurm joins them; submit.sh queues both. See docs/slurm.md.
#
#   sbatch --array=0-LAST [sbatch options] jobscripts/array.slurm SHARDS SCENARIO OUT [lightcone options]
#
#SBATCH --job-name=lightcone-shard
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
# shellcheck source=jobscripts/job.sh
source "${LIGHTCONE_BUILD:-.}/jobscripts/job.sh" ||
  { echo "Submit from the top of the checkout, or set LIGHTCONE_BUILD to the build folder." >&2 && exit 2; }
begin_job "sbatch --array=0-LAST [sbatch options] jobscripts/array.slurm SHARDS SCENARIO OUT [lightcone options]" 3 $#

[[ ${SLURM_ARRAY_TASK_ID-} ]] || refuse "This is a job array: for 16 shards, give sbatch --array=0-15."
run_study "${@:2}" --shard "$SLURM_ARRAY_TASK_ID/$1"
