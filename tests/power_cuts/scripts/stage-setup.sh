#!/bin/sh
# Changes the host in each way that a restore must undo.
set -e
echo '@setup began' >/dev/test
echo overwritten >tree/file-1
rm -r tree/file-2 tree/removed
mv tree/file-3 tree/inner/moved
ln -sf file-4 tree/symbolic-link
chmod 666 tree/mode
chmod 777 tree/inner
chown 0:0 tree/owner
touch -d '2001-02-03 04:05:06' tree/time
mkdir -p absent/inner
echo new >absent/inner/file
echo tuned >/elsewhere/setting
echo litter >/elsewhere/litter

# Btrfs commits everything when some removals and renames are synced, which would hide a lost mode in the tree.
chmod 600 built/mode

# This stands for somebody's work. Any text serves that is still at hand after the cut.
cp /suite.toml tree/saved-meanwhile

# A real run lasts long enough for the kernel to write its changes. Without this, a cut would undo them by itself.
# The disk of the records is left out, so that only benchgate's own syncs save what is there.
sync -f /resources
sync -f /elsewhere
echo '@setup synced' >/dev/test
