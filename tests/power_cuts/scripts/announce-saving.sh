#!/bin/sh
# Tells the test when the vault gets its first backup. The run's own line about that comes too late for a cut.
until [ -d "$BENCHGATE_STATE_DIR"/undo-*/backup ]; do
  usleep 10000
done
echo @saving >/dev/test
