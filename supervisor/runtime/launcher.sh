#!/bin/sh
# Runs relight from this folder, also where it is not installed:  sh .relight/relight boot
# `relight init` and `relight up` write this file.
# format: 1
start=@START@
python=@PYTHON@

case $0 in */*) here=${0%/*} ;; *) here=. ;; esac
if [ ! -f "$here/runtime/$start" ]; then
  real=$(readlink -f "$0" 2>/dev/null) && here=${real%/*}
fi
# Never exit 2 here: agent clients take that from a hook for a veto.
if [ ! -f "$here/runtime/$start" ]; then
  echo "relight: $here/runtime/$start is missing" >&2
  echo "  fix: install relight again and run \`relight up\`" >&2
  exit 1
fi

for known in "${RELIGHT_PYTHON-}" "$python" /usr/local/bin/@MINOR@ /usr/bin/@MINOR@; do
  [ -f "$known" ] && [ -x "$known" ] && exec "$known" -IS "$here/runtime/$start" "$@"
done

# Any other must prove itself: it may be too old, or a version manager's shim with nothing behind it.
folders=$PATH:/usr/local/bin:/usr/bin:/opt/homebrew/bin:/opt/conda/bin
IFS=:
set -f
for name in @MINOR@ python3 python3.15 python3.14 python3.13 python3.12 python3.11 python; do
  for folder in $folders; do
    case $folder in /*) found=$folder/$name ;; *) continue ;; esac
    [ -x "$found" ] || continue
    "$found" -ISc 'import sys; sys.exit(sys.version_info < (3, 11))' </dev/null >/dev/null 2>&1 &&
      exec "$found" -IS "$here/runtime/$start" "$@"
  done
done
echo "relight: no Python 3.11 or later was found on this machine" >&2
echo "  fix: install one, or set RELIGHT_PYTHON to its path. The last context is in $here/BOOT.md" >&2
exit 1
