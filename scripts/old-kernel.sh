#!/bin/bash
# Runs tests on Debian's own kernel in QEMU, to show that the sandbox holds on a real older Linux and not only under
# SEALMARK_MAX_ABI. The guest has no network, and sees this machine's files read-only.
#
# On Debian, as root, after `make test`:
#   apt-get install qemu-system-x86 busybox-static cpio kmod e2fsprogs
#   scripts/old-kernel.sh [PYTEST ARGUMENT]...
#
# The guest's /mnt/c is mounted as WSL2 mounts a Windows drive. To keep the tests' courses there:
#   scripts/old-kernel.sh --basetemp=/mnt/c/courses tests/boundary/test_layouts.py tests/test_examples.py \
#       -k '(carved_around or right_passes) and warm and not java and not pandas'
#
# The processor is emulated, which works inside another virtual machine too. ACCEL=kvm is faster where it works.
set -euo pipefail
cd "$(dirname "$0")/.."
pytest=$(realpath -s "${PYTEST:-.venv/bin/pytest}")
[ $# -gt 0 ] || set -- tests/boundary/test_probes.py -k 'every_probe and not abi'
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

package=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2; exit }')
release=${package#linux-image-}
(cd "$work" && apt-get -qq -o APT::Sandbox::User=root download "$package" && dpkg-deb -x ./*.deb kernel)
depmod -b "$work/kernel" "$release"

mkdir -p "$work"/boot/{bin,host,modules} "$work/drive"
cp /bin/busybox "$work/boot/bin"
modprobe -d "$work/kernel" -S "$release" --show-depends -a virtio_pci virtio_blk 9pnet_virtio 9p crc32c_generic ext4 |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | cat -n |
    while read -r place module; do cp "$module" "$work/boot/modules/$((100 + place)).ko"; done

# Landlock ties a rule to an inode, which 9p keeps only with its cache on.
cat > "$work/boot/init" <<INIT
#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in /modules/*; do insmod \$module 2> /dev/null; done
mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 host /host
mount -t proc proc /host/proc
mount -t devtmpfs dev /host/dev
mkdir -p /host/dev/pts && mount -t devpts pts /host/dev/pts
mount -t ext4 /host/dev/vda /host/mnt && chmod 1777 /host/mnt
mkdir /host/mnt/c && mount -t 9p -o trans=virtio,cache=mmap,msize=512000 drive /host/mnt/c
ip link set lo up
cp /guest.sh /bin/busybox /host/mnt
exec switch_root /host /bin/bash /mnt/guest.sh
INIT
cat > "$work/boot/guest.sh" <<GUEST
export PATH=$(printf %q "$PATH") TMPDIR=/mnt HOME=/mnt CI=true PYTHONDONTWRITEBYTECODE=1
export SEALMARK_BIN=$(printf %q "${SEALMARK_BIN:-$PWD/target/debug}")
cd $(printf %q "$PWD")
uname -r
$(printf '%q ' "$pytest" -q -p no:cacheprovider --tb=short --color=no "$@") && echo "passed on \$(uname -r)"
/mnt/busybox poweroff -f
GUEST
chmod +x "$work/boot/init"
(cd "$work/boot" && find . | cpio --quiet -o -H newc) > "$work/initrd"
mkfs.ext4 -q "$work/disk" 4G > /dev/null

qemu-system-x86_64 -machine "accel=${ACCEL:-tcg}" -cpu max -smp 1 -m 1536 -nic none -no-reboot \
    -display none -monitor none -serial stdio \
    -kernel "$work/kernel/boot/vmlinuz-$release" -initrd "$work/initrd" -append "console=ttyS0 quiet panic=-1" \
    -drive "file=$work/disk,if=virtio,format=raw" \
    -virtfs "local,path=$work/drive,mount_tag=drive,security_model=none" \
    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap < /dev/null | tee "$work/log"
grep -q "^passed on $release" "$work/log"
