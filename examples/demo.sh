#!/bin/sh
# The restart story, on a scratch copy of examples/shop. `make demo` runs it, with or without root.
#
# Each life has its own processes and a root in memory, to which the machine only lends its programs.
# Where this user may not create namespaces, `relight drill` stands in for the restart.
set -eu

say() { printf '\n\033[1m%s\033[0m\n' "$*"; }
[ -t 1 ] || say() { printf '\n%s\n' "$*"; }
show() {
  echo "\$ $1"
  eval "$1"
}

probe() { relight --version; }

take_notes() {
  show 'relight state add pending "Wire the refund button to POST /refunds"'
  show 'relight handover "The cart is done. Refunds are next."'
}

work() {
  say "Life 1: you turn keeping on, once."
  show 'relight init'
  show 'relight keep'
  say "An agent installs, writes and serves, and registers none of it."
  show 'python3 -m venv /opt/venv && . /opt/venv/bin/activate'
  show "echo 'print(\"migrated\")' > /tmp/migrate.py"
  show "nohup python -m http.server $PORT -b 127.0.0.1 -d site > /tmp/web.log 2>&1 &"
  take_notes
  say "relight notices by itself."
  for _ in $(seq 60); do
    relight keep --list | tr '\n' ' ' | grep -v 'not yet saved' | grep -q 'is current.*comes back' && break
    sleep 1
  done
  show 'relight keep --list'
}

come_back() {
  say "Life 2: every process is dead, the disk is wiped, and relight is not installed."
  show 'ls /opt/venv /tmp/migrate.py || :'
  say "A client's hook runs this before the agent's first turn."
  show 'sh .relight/relight boot'
  sh .relight/relight keep >/dev/null # On a slow machine the restore may still be under way.
  say "The agent just goes on."
  show '/opt/venv/bin/python /tmp/migrate.py'
  show "python3 -c 'import http.client as h; c = h.HTTPConnection(\"127.0.0.1\", $PORT)
c.request(\"GET\", \"/\"); print(c.getresponse().read().decode().strip())'"
}

# In a mount namespace of its own: build the root, then run one life's part as its PID 1.
sandbox() {
  root=$SCRATCH/root
  mount -t tmpfs -o mode=755 tmpfs "$root"
  cd "$root"
  mkdir -p dev proc root opt tmp var/tmp mnt/shop
  for lent in /bin /sbin /lib* /usr /etc /nix "$CHECKOUT" "$PYTHON_HOME" "$RELIGHT_HOME"; do
    if [ -L "$lent" ]; then
      cp -P "$lent" ".$lent"
    elif [ -d "$lent" ] && [ ! -e ".$lent" ]; then
      mkdir -p ".$lent"
      mount --rbind "$lent" ".$lent"
      mount -o remount,bind,ro ".$lent"
    fi
  done
  mount --rbind /dev dev
  mount --bind "$SCRATCH/shop" mnt/shop
  cat /proc/sys/kernel/random/uuid >boot_id
  sleep 0.1 # What is older than PID 1 counts as the image's.
  exec unshare --pid --fork --kill-child --mount-proc --root="$root" --wd=/mnt/shop sh -ec \
    'mount --bind /boot_id /proc/sys/kernel/random/boot_id; exec sh "$CHECKOUT/examples/demo.sh" "$0"' "$1"
}

case ${1-} in
sandbox | work | come_back | probe)
  "$@"
  exit
  ;;
esac

CHECKOUT=$(cd "$(dirname "$0")/.." && pwd -P)
RELIGHT_HOME=$(python3 -c 'import os, sys; print(os.path.realpath(sys.prefix))')
PYTHON_HOME=$(python3 -c 'import os, sys; print(os.path.realpath(sys.base_prefix))')
PORT=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
trap 'exit 130' INT TERM
mkdir "$SCRATCH/root"
cp -R "$CHECKOUT/examples/shop" "$SCRATCH/shop"

life() {
  env -i PATH="$1$PYTHON_HOME/bin:/usr/bin:/bin" HOME=/root CHECKOUT="$CHECKOUT" SCRATCH="$SCRATCH" PORT="$PORT" \
    PYTHON_HOME="$PYTHON_HOME" RELIGHT_HOME="$RELIGHT_HOME" \
    unshare $([ "$(id -u)" = 0 ] || echo --map-root-user) --mount sh "$CHECKOUT/examples/demo.sh" sandbox "$2"
}

forget() {
  relight down >/dev/null || :
  python3 -c 'import os, shutil
from relight.state.project import Project
from relight.supervisor.keep.disk import Disk
project = Project(os.getcwd())
for folder in (*map(os.path.dirname, Disk(project).mark_files.values()), project.local()):
    shutil.rmtree(folder, ignore_errors=True)'
  rm -rf "$SCRATCH"
}

if life "$RELIGHT_HOME/bin:" probe >/dev/null 2>&1; then
  life "$RELIGHT_HOME/bin:" work
  say "The sandbox restarts."
  life "" come_back
else
  say "Namespaces are not available here. No disk can be wiped to show \`keep\`, so a drill plays the restart."
  cd "$SCRATCH/shop"
  trap forget EXIT
  export HOME="$SCRATCH"
  show 'relight init'
  PYTHON=$(python3 -c 'import os, sys; print(os.path.realpath(sys.executable))')
  show "relight run web --ready-port $PORT -- \"\$PYTHON\" -m http.server $PORT -b 127.0.0.1 -d site"
  take_notes
  show 'relight drill --yes'
  show 'sh .relight/relight boot'
fi
