#!/bin/sh
# The start command of a sandbox whose mount holds several projects: sh start-all.sh [MOUNT]
# It resumes them all, leaves their supervisors in the background, and exits 1 if one is not well.
set -u
mount=${1:-/work}

command -v relight >/dev/null && exec relight boot --all "$mount"

# Any project's launcher serves them all. The first may be a damaged one.
launcher=$(find "$mount" -maxdepth 10 \( -name .git -o -name node_modules \) -prune -o \
  -path '*/.relight/relight' -exec sh -c 'sh "$1" --version 2>/dev/null | grep -q relight' sh {} \; -print -quit)
[ -n "$launcher" ] && exec sh "$launcher" boot --all "$mount"
echo "start-all.sh: relight is neither installed nor on $mount; install it, and run its \`up\` in a project" >&2
exit 1
