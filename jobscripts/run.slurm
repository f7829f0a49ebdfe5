#!/usr/bin/env bash
# Runs a scenario across nodes with MPI and OpenMP, then writes its report. See docs/slurm.md.
#
#   sbatch [sbatch options] jobscripts/run.slurm SCENARIO OUT [lightcone options]
#
#SBATCH --job-name=lightcone
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
set -euo pipefail

if (($# < 2)) || [[ -z ${SLURM_JOB_ID-} ]]; then
  echo "usage: sbatch [sbatch options] jobscripts/run.slurm SCENARIO OUT [lightcone options]" >&2
  exit 2
fi
scenario=$1
out=$2
shift 2

# Slurm runs a copy of this script, so its own path does not lead to the checkout.
build=${LIGHTCONE_BUILD:-$PWD/build}
if [[ ! -x $build/lightcone ]]; then
  echo "There is no $build/lightcone. Build it with jobscripts/setup.sh, then submit from the top of the checkout" \
    "or set LIGHTCONE_BUILD to the build folder." >&2
  exit 2
fi

export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}

# srun can start Open MPI ranks only through PMIx. It does not inherit --cpus-per-task in every version of Slurm.
if [[ $(srun --mpi=list 2>&1) == *pmix* ]]; then
  launcher=(srun --mpi=pmix --cpus-per-task="$OMP_NUM_THREADS" --kill-on-bad-exit)
else
  launcher=(mpirun --bind-to none -x OMP_NUM_THREADS)
fi

"${launcher[@]}" "$build/lightcone" run "$scenario" -o "$out" "$@"
"$build/lightcone-report" "$out" -o "$out/report.html"
echo "Report: $out/report.html"
