#!/usr/bin/env bash
# Checks a scenario and queues its study: as one job, or as an array with a merge. See docs/slurm.md.
set -euo pipefail
# shellcheck source=jobscripts/job.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/job.sh"

usage="usage: jobscripts/submit.sh [--shards=N[%M]] [--SBATCH-OPTION=VALUE...] SCENARIO OUT [lightcone options]
  Without --shards, one MPI job runs the study. With it, an array of N jobs does, at most M at a time, and another
  job merges their work. A decision gets a second, smaller array for its later rounds. Either way the report is
  OUT/report.html, and the same command resumes."

shards=
sbatch_options=()
while [[ ${1-} == -* ]]; do
  case $1 in
    -h | --help) echo "$usage" && exit ;;
    --shards) shift && set -- "--shards=${1-}" "${@:2}" && continue ;;
    --shards=*)
      [[ ${1#*=} =~ ^([1-9][0-9]{0,6})(%[1-9][0-9]*)?$ ]] || refuse "$1: give a number of shards, such as 16 or 100%10"
      shards=${BASH_REMATCH[1]}
      at_a_time=${BASH_REMATCH[2]}
      ;;
    -a* | --array*) refuse "$1: give --shards=N, which also queues the merge" ;;
    *) sbatch_options+=("$1") ;;
  esac
  shift
done
(($# >= 2)) || refuse "$usage"
[[ -f $1 ]] || refuse "There is no scenario file $1. Write each option of sbatch as one word: --nodes=8." "$usage"
[[ $2 != -* ]] || refuse "$2: the output folder follows the scenario, with no option before it." "$usage"

# A mistake should not have to wait in the queue to be found. Prints the resolved scenario and its estimate.
check_scenario() {
  local command=("$build/lightcone" check "$1" -o "$2" ${shards:+"--shard=0/$shards"})
  shift
  while shift && (($#)); do
    case $1 in
      --ranks-per-replica) (($# == 1)) || shift ;;
      --ranks-per-replica=* | --json) ;;
      *) command+=("$1") ;;
    esac
  done
  # Some login nodes cannot start an MPI program, so only a verdict of bad input counts.
  "${command[@]}" || (($? != 2))
}

# Prints the job's id, without the name of its cluster.
queue() { LIGHTCONE_BUILD=$build sbatch --parsable --export=ALL "${sbatch_options[@]}" "$@" | cut -d ';' -f 1; }

# Takes the number of shards, and then the arguments of array.slurm that follow it. Each array waits for the one before.
queue_array() {
  array=$(queue --array="0-$(($1 - 1))$at_a_time" ${array:+"--dependency=afterany:$array"} "$root/jobscripts/array.slurm" "$@")
  echo "Queued array $array of $1 shards; their logs are slurm-${array}_*.out"
}

prepare
have sbatch || die "There is no sbatch here. Without Slurm, use mpirun: see docs/slurm.md."
checked=$(check_scenario "$@") || exit 2
sed -n '/^# Estimate/,$s/^# //p' <<<"$checked"
mkdir -p -- "$2" || exit 2

if [[ $shards ]]; then
  array=
  # The later rounds can start only once the first is whole, when most of its shards have ended. Each is far smaller.
  if ((shards > 1)) && grep -qx '\[decision\]' <<<"$checked"; then
    queue_array "$shards" "$@" --first-round
    shards=$((shards < 8 ? 2 : shards / 4))
  fi
  queue_array "$shards" "$@"
  job=$(queue --dependency="afterany:$array" --nodes=1 --ntasks=1 --ntasks-per-node=1 "$root/jobscripts/merge.slurm" "$2")
else
  job=$(queue "$root/jobscripts/run.slurm" "$@")
fi
echo "Queued job $job, which writes $2/report.html; its log is slurm-$job.out"
