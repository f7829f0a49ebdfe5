# shellcheck shell=bash
# What the batch scripts share. Slurm runs a copy of a script, whose path does not lead here. So each looks for this
# file from the top of the checkout, or from the folder LIGHTCONE_BUILD, which has a link to jobscripts/.

# shellcheck source=jobscripts/setup.sh
source "$(dirname -- "$(realpath -- "${BASH_SOURCE[0]}")")/setup.sh"

build=$(realpath -ms -- "${LIGHTCONE_BUILD:-$root/build}")
# Of the 120 s by which Slurm's warning comes before the time limit, a run has this many to stop by itself.
seconds_to_stop=90

refuse() {
  printf '%s\n' "$@" >&2
  exit 2
}

prepare() {
  [[ -x $build/lightcone ]] ||
    refuse "There is no $build/lightcone. Build it with jobscripts/setup.sh, or set LIGHTCONE_BUILD to its folder."
  load_site
}

# Takes the script's usage line, the fewest arguments that it needs, and the number that it got.
begin_job() {
  if (($3 < $2)) || [[ -z ${SLURM_JOB_ID-} ]]; then refuse "usage: $1"; fi
  # Loading modules can take long enough for the warning to come meanwhile.
  warned=
  trap warned=yes USR1
  export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
  # srun does not inherit --cpus-per-task in every version of Slurm.
  export SRUN_CPUS_PER_TASK=$OMP_NUM_THREADS SLURM_KILL_BAD_EXIT=1
  launcher=()
  prepare
  ((${#launcher[@]} == 0)) || return 0
  # srun can start Open MPI ranks only through PMIx.
  if [[ $(srun --mpi=list 2>&1) == *pmix* ]]; then
    launcher=(srun --mpi=pmix)
  else
    launcher=(mpirun --bind-to none -x OMP_NUM_THREADS)
  fi
}

# Runs a command and passes Slurm's warning on to it. A trap waits for a foreground command, but interrupts `wait`.
run_until_warned() {
  [[ ! $warned ]] || return 75
  "$@" &
  local run=$! status=0
  trap 'warned=yes; kill -USR1 "$run" 2>/dev/null || true' USR1
  wait "$run" || status=$?
  trap warned=yes USR1
  [[ $warned ]] || return "$status"
  local deadline=$((SECONDS + seconds_to_stop))
  while kill -0 "$run" 2>/dev/null; do
    ((SECONDS < deadline)) || return 75
    sleep 0.2
  done
  wait "$run"
}

parts_in() { ls -R -- "$1/parts" 2>/dev/null || true; }

requeue() {
  # The last task of an array has the array's own id, and requeueing that would restart every task.
  local job=${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID}
  echo "Stopped with work left; requeueing job ${job:=$SLURM_JOB_ID}."
  scontrol requeue "$job" || echo "Slurm refused. Submit the same command again to resume." >&2
  exit 75
}

# A requeued job numbers its steps from 0 again, and Slurm's PMIx plugin cannot start one whose namesake has left its
# socket on the node. So each turn uses up the numbers of those before it.
skip_earlier_steps() {
  local turn
  for ((turn = 0; turn < ${SLURM_RESTART_COUNT:-0}; turn++)); do
    srun --mpi=none --nodes=1 --ntasks=1 --quiet true || true
  done
}

# `lightcone run SCENARIO -o OUT [options]`. Returns only once that is done; short of time, it requeues the job.
run_study() {
  local scenario=$1 out=$2 before status=0
  shift 2
  before=$(parts_in "$out")
  skip_earlier_steps
  run_until_warned "${launcher[@]}" "$build/lightcone" run "$scenario" -o "$out" "$@" || status=$?
  ((status != 0)) || return 0
  # A launcher may report a stop as a kill, and the warning does kill ranks that have only just started.
  [[ $warned || $status == 75 ]] || exit "$status"
  if ((${SLURM_RESTART_COUNT:-0} > 0)) && [[ $(parts_in "$out") == "$before" ]]; then
    die "No replica was finished before the time limit, so requeueing would not help. Submit with a longer --time."
  fi
  requeue
}

write_report() {
  "$build/lightcone-report" "$1" -o "$1/report.html"
  echo "Report: $1/report.html"
}
