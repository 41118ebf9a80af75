#!/usr/bin/env bash
# pytest.sh BUILD-FOLDER PYTEST-ARGUMENT...: runs Python tests against that build's programs.
set -euo pipefail
venv=$(dirname "$(readlink -f "$0")")/../../build/venv
if [[ ! -f $venv/test.txt ]]; then
  echo "skipped: build/venv lacks the Python packages that this test needs; ./dev test installs them"
  exit 77
fi
ROWMILL_BUILD_DIR=$(readlink -f "$1")
export ROWMILL_BUILD_DIR PATH=$ROWMILL_BUILD_DIR/bin:$PATH PYTHONDONTWRITEBYTECODE=1
exec "$venv/bin/python" -m pytest --quiet -p no:cacheprovider "${@:2}"
