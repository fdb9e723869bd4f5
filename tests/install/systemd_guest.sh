#!/usr/bin/env bash
# systemd_guest.sh DEB: boots a minimal Debian with the package in QEMU, with no network, and runs
# use_units.sh there under a real systemd.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/install/debian_root.bash
source "$here/debian_root.bash"
[[ $(uname -m) == x86_64 ]] || skip "the guest is for x86-64"

cp "$1" "$root/prony.deb"
cp "$here/use_units.sh" "$root"
# shellcheck disable=SC2016
inside '
    apt-get install -y -qq --no-install-recommends systemd dbus curl libmicrohttpd12 /prony.deb >/dev/null
    cd /tmp
    apt-get download -qq $(apt-cache depends linux-image-cloud-amd64 | sed -n "s/.*Depends: //p")
    dpkg-deb --fsys-tarfile linux-image-*.deb | tar -x -C / --wildcards "./boot/vmlinuz-*"
    rm -rf linux-image-*.deb /var/cache/apt /var/lib/apt /usr/share/{doc,locale,man}'
mv "$root"/boot/vmlinuz-* "$work/kernel"

# Services' mount namespaces cannot be built on the initial RAM file system itself.
cat >"$root/init" <<'END'
#!/bin/sh
mount --bind / /mnt && cd /mnt && mount --move . / && exec chroot . /lib/systemd/systemd
END
cat >"$root/etc/systemd/system/check.service" <<'END'
[Unit]
Wants=multi-user.target
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force

[Service]
ExecStart=/use_units.sh
StandardOutput=tty
TTYPath=/dev/ttyS1
END
chmod +x "$root/init"
(cd "$root" && find . | cpio --quiet -o -H newc) >"$work/initramfs"

timeout --foreground 600 qemu-system-x86_64 -accel tcg -nic none -m 1536 -smp 2 -display none -no-reboot \
    -serial "file:$work/console" -serial "file:$work/check" \
    -kernel "$work/kernel" -initrd "$work/initramfs" \
    -append 'console=ttyS0 quiet panic=-1 systemd.unit=check.service systemd.mask=getty.target' </dev/null || true
cat "$work/check"
grep -q '^both units passed' "$work/check" || {
    tail -n 40 "$work/console" >&2
    exit 1
}
