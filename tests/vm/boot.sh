#!/usr/bin/env bash
# Boots Debian's kernel under QEMU, with pure cgroup v2 and no network device, and runs pytest in
# it. The guest sees this machine's /usr and this source tree, read-only. Needs no root.
#   boot.sh [PYTEST-ARGUMENT...]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
. scripts/common.sh

work=$PWD/build/vm

# The package is unpacked, never installed, so this machine's boot is left alone.
fetch_kernel() {
    local package
    package=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2; exit }')
    [[ -n $package ]] || die "test-vm needs Debian's linux-image-amd64; run apt-get update on Debian"
    release=${package#linux-image-}
    kernel=$work/$release
    [[ -e $kernel/ready ]] && return
    announce "unpacking $package"
    mkdir -p "$kernel"
    (cd "$kernel" && apt-get download -qq "$package" && dpkg-deb -x ./*.deb . && rm ./*.deb)
    [[ -e $kernel/lib ]] || ln -s usr/lib "$kernel/lib"
    depmod -b "$kernel" "$release"
    touch "$kernel/ready"
}

make_initramfs() {
    local root=$work/initramfs module number=10
    rm -rf "$root"
    mkdir -p "$root"/{bin,modules,guest/etc}
    cp "$(command -v busybox)" "$root/bin/"
    cp tests/vm/init.sh "$root/init"
    cp tests/vm/guest.sh "$root/guest/"
    cp -a /etc/{alternatives,ld.so.cache,python3*} "$root/guest/etc/"
    printf '%s\n' "$@" >"$root/guest/pytest-arguments"
    # What it takes to mount the shares, in the order of loading. The rest load on demand.
    for module in $(modprobe -d "$kernel" -S "$release" --show-depends -a virtio_pci 9pnet_virtio 9p |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
        cp "$module" "$root/modules/$((number++))-${module##*/}"
    done
    (cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initramfs.cpio"
}

boot() {
    local share shares=()
    for share in usr=/usr "source=$PWD" "kernel=$kernel"; do
        shares+=(-virtfs "local,mount_tag=${share%%=*},path=${share#*=},security_model=none,readonly=on")
    done
    announce "booting Linux $release"
    nice timeout --foreground 1800 qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 1536 \
        -nodefaults -nic none -display none -serial stdio -no-reboot "${shares[@]}" \
        -kernel "$kernel/boot/vmlinuz-$release" -initrd "$work/initramfs.cpio" \
        -append "console=ttyS0 quiet loglevel=2 panic=-1 cgroup_no_v1=all" </dev/null |
        tee "$work/console.log"
    grep -q '^pytest exited with 0' "$work/console.log"
}

(($# > 0)) || mapfile -t selection < <(grep -v '^#' tests/vm/selection.txt)
fetch_kernel
make_initramfs "$@" "${selection[@]}"
boot
