#!/usr/bin/env bash
# Installs what is missing, builds everything and runs every test. Both suites run, even if the first fails.
set -euo pipefail
# shellcheck source=jobscripts/setup.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../jobscripts/setup.sh"

(($# == 0)) || die "usage: tests/run.sh (to choose tests, call ctest or pytest directly)"

set_up all
install_missing chromium
cd "$root"

failed=()
ctest --test-dir build --output-on-failure --no-tests=error || failed+=(ctest)
# Another python3 on the PATH would not see Debian's packages. The summary says why a test was skipped.
/usr/bin/python3 -m pytest -rfEs tests || failed+=(pytest)
((${#failed[@]} == 0)) || die "Tests failed: ${failed[*]}"
