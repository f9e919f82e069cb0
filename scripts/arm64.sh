#!/bin/bash
# Cross-builds for arm64, and runs `doctor` and tests on Debian's arm64 kernel and Python in QEMU, with no network.
#
# On Debian, as root:
#   apt-get install gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-system-arm mmdebstrap cpio kmod e2fsprogs
#   scripts/arm64.sh [PYTEST ARGUMENT]...
set -euo pipefail
cd "$(dirname "$0")/.."
# The guest has no JDK, which is too slow under emulation. The probes and `doctor` cover a cold start.
examples='example and everywhere and not java and not cold'
[ $# -gt 0 ] || set -- tests/test_{examples,other_graders}.py tests/boundary/test_{,program_}probes.py \
    -k "($examples) or (every_probe and not abi)"
work=$PWD/target/arm64
root=$work/root

build() {
    . scripts/rust-for.sh
    rust_for aarch64-unknown-linux-gnu
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc CARGO_INCREMENTAL=0 \
        cargo build --locked --workspace --target aarch64-unknown-linux-gnu --target-dir "$work"
}

# The packages are only unpacked, so what their installation would have done is done here.
make_root() {
    local packages=linux-image-arm64,busybox-static,bash,coreutils,util-linux,base-files,libc-bin
    packages+=,python3,python3-venv,python3-pytest,python3-pandas,gcc,libc6-dev
    # shellcheck source=/dev/null
    . /etc/os-release
    rm -rf "$root"
    mkdir -p "$work"
    mmdebstrap --quiet --variant=extract --architectures=arm64 --include="$packages" "$VERSION_CODENAME" "$root"
    ln -s blas/libblas.so.3 lapack/liblapack.so.3 "$root/usr/lib/aarch64-linux-gnu"
    ln -sf bash "$root/bin/sh"
    /usr/bin/python3 -m compileall -qq -x /tests/ -s "$root" -p / "$root"/usr/lib/python3* || true
    echo root:x:0:0::/root:/bin/sh > "$root/etc/passwd"
    mkdir -p "$root"/{proc,dev,tmp,sealmark}
    chmod 1777 "$root/tmp"
    depmod -b "$root" "$(ls "$root/lib/modules")"
}

[ -n "${SEALMARK_BIN:-}" ] || build
[ -d "$root/sealmark" ] || make_root
release=$(ls "$root/lib/modules")

rm -rf "$root"/sealmark/* "${work:?}/boot"
mkdir -p "$root/sealmark/target/debug" "$work"/boot/{bin,disk,dev,modules}
cp -r tests examples pyproject.toml "$root/sealmark"
find "${SEALMARK_BIN:-$work/aarch64-unknown-linux-gnu/debug}" -maxdepth 1 -type f -executable \
    -exec cp -t "$root/sealmark/target/debug" {} +
cat > "$root/sealmark/guest.sh" <<GUEST
export PATH=/usr/bin:/bin HOME=/root CI=true
cd /sealmark
uname -rm
target/debug/sealmark doctor && $(printf '%q ' python3 -m pytest -v -p no:cacheprovider --tb=short --color=no "$@") &&
    echo "passed on \$(uname -rm)"
busybox poweroff -f
GUEST
rm -f "$work/disk"
mkfs.ext4 -q -d "$root" "$work/disk" 4G > /dev/null

cp "$root/bin/busybox" "$work/boot/bin"
modprobe -d "$root" -S "$release" --show-depends -a virtio_pci virtio_blk crc32c_generic ext4 |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | cat -n |
    while read -r place module; do cp "$module" "$work/boot/modules/$((100 + place)).ko"; done
cat > "$work/boot/init" <<'INIT'
#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in /modules/*; do insmod $module 2> /dev/null; done
mount -t devtmpfs dev /dev
mount -t ext4 /dev/vda /disk
mount -t proc proc /disk/proc
mount -t devtmpfs dev /disk/dev
mkdir -p /disk/dev/pts && mount -t devpts pts /disk/dev/pts
ln -s /proc/self/fd /disk/dev/fd
ip link set lo up
exec switch_root /disk /bin/bash /sealmark/guest.sh
INIT
chmod +x "$work/boot/init"
(cd "$work/boot" && find . | cpio --quiet -o -H newc) > "$work/initrd"

# With -icount the guest's clock counts instructions, so that its time limits do not depend on how slow emulation is.
qemu-system-aarch64 -machine virt -cpu cortex-a72 -smp 1 -m 2048 -icount shift=0 -nic none -no-reboot \
    -display none -monitor none -serial stdio \
    -kernel "$root/boot/vmlinuz-$release" -initrd "$work/initrd" -append "console=ttyAMA0 quiet panic=-1" \
    -drive "file=$work/disk,if=virtio,format=raw" < /dev/null | tee "$work/log"
grep -q "^passed on $release aarch64" "$work/log"
