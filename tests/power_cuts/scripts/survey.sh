#!/bin/sh
# Prints all that a run must put back, as lines that can be compared in any order.
# A folder's size is left out, because it tells how the file system stored the entries.
for path in built tree absent /elsewhere/litter; do
  if [ -e "$path" ]; then
    find "$path" -exec stat -c '%N: %F, mode %a, owner %u:%g, links %h, modified %y' {} +
    find "$path" -type f -exec md5sum {} +
  fi
done
echo "the setting '$(cat /elsewhere/setting)'"
