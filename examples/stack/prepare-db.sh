#!/bin/sh
# Runs as postgres ahead of each start.
set -e
if [ ! -s data/PG_VERSION ]; then
  initdb=$(ls /usr/lib/postgresql/*/bin/initdb | sort -V | tail -n 1)
  # No password: for a sandbox with one user. The server listens on localhost alone.
  "$initdb" -D data --auth=trust --encoding=UTF8 --locale=C
fi
# A hard restart leaves this file, and in the new life its PID may be another process's. Removing it is
# safe here: relight has ended every process of an earlier start. If several sandboxes share the mount,
# also set `exclusive = true`.
rm -f data/postmaster.pid
