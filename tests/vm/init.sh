#!/bin/busybox sh
# shellcheck shell=sh
# The initramfs: puts a root together and switches to it, since a jail cannot pivot away from an
# initramfs.
set -e
/bin/busybox --install -s /bin
for module in /modules/*; do
    insmod "$module"
done

mkdir /new
mount -t tmpfs -o mode=755 root /new
cp -a /guest/. /new
cd /new
mkdir -p dev proc sys run tmp var/tmp usr source kernel
for share in usr source kernel; do
    mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 "$share" "$share"
done
for link in bin sbin lib lib64; do
    ln -s "usr/$link" "$link"
done
exec switch_root /new /guest.sh
