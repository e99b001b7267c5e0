#!/bin/sh
# The setup of the second case. When it is slow, no event follows the first case's last round to prompt a sync.
echo '@later setup began' >/dev/test
if [ -e /slow-setup ]; then
  tick 40
  echo '@slow setup waits' >/dev/test
  sleep 600
fi
