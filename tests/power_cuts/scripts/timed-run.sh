#!/bin/sh
# Usage: timed-run CASE ROUND
# The timed command of every cell.
set -e
echo "@run $1 $2" >/dev/test
echo "$1 $2" >>tree/file-5
echo "$1 $2" >"tree/made-in-$1-$2"

# A build does this. The new file reads as the old one did, but its bytes are not on disk yet.
rm built/artifact
echo artifact >built/artifact

if [ -e /slow-rounds ]; then
  tick 3
fi
