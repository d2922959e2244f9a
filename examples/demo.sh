#!/bin/sh
# The restart story, on a scratch copy of examples/shop. `make demo` runs it.
#
# Where this user may create namespaces, each life is a real one, with its own processes, boot_id and
# /tmp. Elsewhere `relight drill` stands in for the restart.
set -eu

say() { printf '\n\033[1m%s\033[0m\n' "$*"; }
[ -t 1 ] || say() { printf '\n%s\n' "$*"; }
show() {
  printf '$'
  for word; do case $word in *" "*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac; done
  echo
  "$@"
}

work() {
  say "Life 1: an agent starts a server and keeps its notebook."
  show relight init
  show relight run web --ready-port "$PORT" -- "$PYTHON" -m http.server "$PORT" -b 127.0.0.1 -d site 2>/dev/null
  show relight state add objectives "Ship the checkout page"
  show relight state add pending "Wire the refund button to POST /refunds"
  show relight state add decisions "Keep prices in cents" --why "floats lost a cent in the totals"
  show relight note "Seed the database before the cart tests, or they pass on an empty cart"
  show relight handover "The cart is done. Refunds are next."
}

come_back() {
  say "Life 2: every process is dead, /tmp is empty, and relight is not on the PATH."
  show sh .relight/relight boot
  say "The server answers, and a second boot starts nothing."
  "$PYTHON" -c "import http.client as h; c = h.HTTPConnection('127.0.0.1', $PORT); c.request('GET', '/')
print(c.getresponse().read().decode().splitlines()[-1])"
  sh .relight/relight boot >/dev/null
  show sh .relight/relight status
}

case ${1-} in
work | come_back)
  # Inside new namespaces. Descriptors reach the project and the checkout, should they lie under /tmp.
  exec 7<"$PROJECT" 8<"$CHECKOUT"
  cat /proc/sys/kernel/random/uuid >"$PROJECT/../boot_id"
  mount --bind "$PROJECT/../boot_id" /proc/sys/kernel/random/boot_id
  mount -t tmpfs tmpfs /tmp
  mkdir -p /tmp/home /tmp/mount/shop "$CHECKOUT"
  mount --no-canonicalize --bind /proc/$$/fd/7 /tmp/mount/shop
  mount --no-canonicalize --bind /proc/$$/fd/8 "$CHECKOUT"
  cd /tmp/mount/shop
  "$1"
  exit
  ;;
esac

CHECKOUT=$(cd "$(dirname "$0")/.." && pwd)
PYTHON=$(python3 -c 'import os, sys; print(os.path.realpath(sys.executable))')
PORT=$("$PYTHON" -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
scratch=$(mktemp -d)
PROJECT=$scratch/shop
trap 'rm -rf "$scratch"' EXIT
cp -R "$CHECKOUT/examples/shop" "$PROJECT"

namespaces="--pid --mount --fork --kill-child --mount-proc"
[ "$(id -u)" = 0 ] || namespaces="--user --map-root-user $namespaces"
life() {
  env -i PATH="$1" HOME=/tmp/home CHECKOUT="$CHECKOUT" PROJECT="$PROJECT" PYTHON="$PYTHON" PORT="$PORT" \
    unshare $namespaces sh "$CHECKOUT/examples/demo.sh" "$2"
}

if unshare $namespaces mount --bind /dev/null /proc/sys/kernel/random/boot_id 2>/dev/null; then
  life "$(dirname "$(command -v relight)"):/usr/bin:/bin" work
  say "The sandbox restarts."
  life /usr/bin:/bin come_back
else
  cd "$PROJECT"
  trap 'relight down >/dev/null; rm -rf "$scratch"' EXIT
  work
  say "Namespaces are not available here, so a drill plays the restart."
  show relight drill --yes
  show sh .relight/relight boot
  show sh .relight/relight status
fi
