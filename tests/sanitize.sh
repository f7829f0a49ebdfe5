#!/usr/bin/env bash
# Runs tests under sanitizers, in build/address or build/thread. Any finding fails the test that met it.
#
#   tests/sanitize.sh address [PYTEST-ARGUMENT...]    and undefined behaviour: the unit tests, and the commands' tests
#   tests/sanitize.sh thread  [PYTEST-ARGUMENT...]    the engine's tests, and those that run each model on threads
set -euo pipefail
# shellcheck source=jobscripts/setup.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../jobscripts/setup.sh"
cd "$root"

kind=${1-}
case $kind in
  address)
    flags="-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
    units='*'
    # Those left out build, cap the memory that the sanitizer maps, or drive other programs.
    tests=(tests/cli -k 'not (test_install or test_limits or test_manual or test_slurm or test_two_hosts)')
    ;;
  thread)
    flags=-fsanitize=thread
    units='*Engine*'
    tests=(tests/cli -k 'layout or everywhere or threads')
    ;;
  *) die "usage: tests/sanitize.sh address|thread [PYTEST-ARGUMENT...]" ;;
esac
(($# == 1)) || tests=("${@:2}")

# The thread sanitizer knows OpenMP's barriers only through Archer, which comes with LLVM's run-time library.
install_missing "${packages[@]}" clang-19 llvm-19 libclang-rt-19-dev libomp-19-dev
cmake -S . -B "build/$kind" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Sanitized -DCMAKE_CXX_COMPILER=clang++-19 \
  "-DCMAKE_CXX_FLAGS=-O1 -gline-tables-only $flags"
cmake --build "build/$kind" --parallel "$(job_count)" --target lightcone unit_tests

# MPI does not free all that it takes.
export ASAN_OPTIONS=detect_leaks=0:abort_on_error=1 UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1
export TSAN_OPTIONS=ignore_noninstrumented_modules=1:halt_on_error=1
"build/$kind/tests/unit_tests" --gtest_brief=1 --gtest_filter="$units"
LIGHTCONE=$root/build/$kind/lightcone /usr/bin/python3 -m pytest -q "${tests[@]}"
