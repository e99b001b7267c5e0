#!/bin/sh
# Usage: tick COUNT
# Lets that many tenths of a second pass, and tells the test of each.
for _ in $(seq "$1"); do
  sleep 0.1
  echo @tick >/dev/test
done
