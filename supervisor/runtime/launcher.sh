#!/bin/sh
# Runs relight from this folder, also where it is not installed:  sh .relight/relight boot
# `relight init` and `relight up` write this file.
# format: 1
# built from: @KEY@
start=@START@
python=@PYTHON@

case $0 in */*) here=${0%/*} ;; *) here=. ;; esac
if [ -L "$0" ]; then
  real=$(readlink -f "$0" 2>/dev/null) && here=${real%/*}
fi

# Never exit 2 here: agent clients take that from a hook for a veto.
fail() {
  printf 'relight: %s\n  fix: %s. The last context is in %s/BOOT.md\n' "$1" "$2" "$here" >&2
  # Nobody sees a hook's standard error. An installed relight is tried next, and needs the event unread.
  if [ "$3" = hook ] && ! command -v relight >/dev/null && [ ! -t 0 ]; then
    said="[relight] Services are not resumed and validators are off: $1. Fix: $2. The last context is in .relight/BOOT.md"
    case $(cat) in *'"SessionStart"'*)
      printf '{"systemMessage":"%s","hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":"%s"}}\n' "$said" "$said" ;;
    *'"UserPromptSubmit"'* | *'"BeforeAgent"'*) printf '{"systemMessage":"%s"}\n' "$said" ;;
    esac
  fi
  exit 1
}
[ "${1-}" != --damaged ] || fail ".relight/runtime/$2 is missing or damaged" 'install relight and run `relight up`' "${3-}"

# The start script is named by its digest, so a local copy that matches is as good as the one on the mount.
export RELIGHT_START='
import _blake2, os, sys
del sys.argv[0]
name = os.path.basename(sys.argv[0])
for path in [f"{base}/relight-{os.geteuid()}/code/{name}" for base in ("/tmp", "/var/tmp", "/dev/shm")] + sys.argv[:1]:
    try:
        fd = os.open(path, os.O_NONBLOCK)
        script = os.read(fd, 1 << 18)
        os.close(fd)
    except OSError:
        continue
    if _blake2.blake2b(script, digest_size=8).hexdigest() == name[-19:-3]:
        exec(script)
os.execv("/bin/sh", ["sh", os.path.dirname(sys.argv[0])[:-7] + "relight", "--damaged", name, *sys.argv[1:2]])
'
run='import os; exec(os.environ.pop("RELIGHT_START"))'

for known in "${RELIGHT_PYTHON-}" "$python" /usr/local/bin/@MINOR@ /usr/bin/@MINOR@; do
  [ -f "$known" ] && [ -x "$known" ] && exec "$known" -ISc "$run" "$here/runtime/$start" "$@"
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
      exec "$found" -ISc "$run" "$here/runtime/$start" "$@"
  done
done
fail "no Python 3.11 or later was found on this machine" "install one, or set RELIGHT_PYTHON to its path" "${1-}"
