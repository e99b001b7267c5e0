#!/bin/sh
# Usage: furnish FILES ROUNDS TOUCHES
# Makes the host that the run will find, and the suite, and writes all of it to disk.
set -e
mkdir "$TMPDIR"
sed "s/ROUNDS/$2/; s/TOUCHES/$3/" /suite.toml >suite.toml

mkdir -p built tree/inner tree/removed
echo artifact >built/artifact
echo mode >built/mode
for number in $(seq "$1"); do
  printf "%$((number * 1000))s" "$number" >"tree/file-$number"
done
echo contents >tree/removed/file
echo mode >tree/mode
echo owner >tree/owner
echo time >tree/time
chmod 640 tree/mode
chmod 750 tree/inner
chown 1234:5678 tree/owner
ln tree/file-1 tree/inner/hard-link
ln -s file-2 tree/symbolic-link
echo usual >/elsewhere/setting
sync
