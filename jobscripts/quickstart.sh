#!/usr/bin/env bash
# Installs what is missing, builds Lightcone, runs a scenario on two MPI ranks and writes its report.
set -euo pipefail
# shellcheck source=jobscripts/setup.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/setup.sh"

usage="usage: jobscripts/quickstart.sh [SCENARIO [OUT]] [--OPTION...]
  SCENARIO  default: inputs/four_sites.toml
  OUT       default: out/NAME in the checkout, for a scenario NAME.toml; a run that was cut short there resumes
  OPTION    goes to lightcone-report, such as --stages"
if [[ ${1-} == -h || ${1-} == --help ]]; then
  echo "$usage"
  exit
fi
paths=()
while (($#)) && [[ $1 != --* ]]; do
  paths+=("$1")
  shift
done
((${#paths[@]} <= 2)) || die "$usage"

scenario=$(realpath -ms -- "${paths[0]:-$root/inputs/four_sites.toml}")
out=$(realpath -ms -- "${paths[1]:-$root/out/$(basename "$scenario" .toml)}")
[[ -f $scenario ]] || die "There is no scenario file $scenario" "$usage"

set_up lightcone

# Left to itself, mpirun refuses two ranks on one core, and confines each rank's threads to one core.
options=(-np 2 --oversubscribe --bind-to none)
if ((EUID == 0)); then options+=(--allow-run-as-root); fi
# A rank that spins while it waits takes the only core from the one it waits for.
if (($(cores) < 2)); then options+=(--mca mpi_yield_when_idle 1); fi
# mpirun insists on a remote shell, although both ranks start here.
if ! have ssh; then options+=(--mca plm_rsh_agent false); fi

cd "$root"
mpirun "${options[@]}" build/lightcone run "$scenario" -o "$out"
build/lightcone-report "$out" -o "$out/report.html" "$@"
printf '\nOpen the report in a browser: %s\n' "$out/report.html"
