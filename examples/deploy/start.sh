#!/bin/sh
# The start command of a container or a hosted sandbox: sh start.sh [PROJECT]
# It ends by becoming the supervisor, so that as PID 1 it gets the signals and reaps the orphans.
set -eu
cd "${1:-${RELIGHT_PROJECT:-/work}}"

if command -v relight >/dev/null; then
  set -- relight
elif [ -e .relight/relight ]; then
  set -- sh .relight/relight
else
  echo "start.sh: relight is neither installed nor on the mount; install it for the first start" >&2
  exit 1
fi

# Later starts resume the plan: what was stopped stays stopped, and a broken relight.toml stops nothing.
if [ -e .relight/plan.json ]; then
  exec "$@" serve --take-over
fi
[ -e relight.toml ] || "$@" init
exec "$@" serve --up
