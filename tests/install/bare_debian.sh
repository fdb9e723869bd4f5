#!/usr/bin/env bash
# Tests Prony in a minimal Debian, which debootstrap creates from this machine's mirror.
#   bare_debian.sh readme        the README's commands on a clone of HEAD, then cmake --install
#   bare_debian.sh package DEB   installs, uses and purges the package
# It exits with 77 where this machine cannot make such a system.
set -euo pipefail
here=$(realpath "$(dirname "$0")")

skip() {
    echo "cannot make a bare Debian: $1" >&2
    exit 77
}

# In namespaces of its own, so that no mount or process outlives it.
inside() {
    # shellcheck disable=SC2016
    unshare --mount --pid --fork --kill-child sh -ec '
        mount --bind "$0" "$0"
        mount -t proc proc "$0/proc"
        mount --rbind /sys "$0/sys"
        mount --rbind /dev "$0/dev"
        mount -t tmpfs tmpfs "$0/dev/shm"
        env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
            DEBIAN_FRONTEND=noninteractive chroot "$0" bash -euxo pipefail -c "$1"' "$root" "
        as_nobody() { setpriv --reuid nobody --regid nogroup \"\$@\"; }
        $1"
}

make_system() {
    local suite mirror
    suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' "Codename: $suite" | sed -n 1p)
    [[ $mirror ]] || skip "this machine has no Debian mirror"
    unshare --mount --pid --fork true || skip "it needs root, and namespaces"
    unshare --mount debootstrap --variant=minbase "$suite" "$root" "$mirror" >"$work/log" 2>&1 ||
        skip "$(tail -n 3 "$work/log")"
    cp /etc/hosts "$root/etc"
    apt-config dump Acquire | grep -i 'proxy' >"$root/etc/apt/apt.conf.d/proxy" || true
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/quick"
    cp "$here/use_installed.sh" "$root"
}

test_readme() {
    git clone --quiet "file://$(git -C "$here" rev-parse --show-toplevel)" "$root/root/prony"
    inside '
        cd /root/prony
        ./dev demo
        ./dev test
        cmake --install build >/dev/null
        cd / && rm -r /root/prony
        sh /use_installed.sh /usr/local
        as_nobody --clear-groups sh /use_installed.sh /usr/local'
}

test_package() {
    cp "$1" "$root/prony.deb"
    # shellcheck disable=SC2016
    inside '
        apt-get install -y -qq /prony.deb >/dev/null
        prony stat -- true
        test ! -e /etc/systemd/system/multi-user.target.wants/prony.service

        prony daemon 2>/daemon.log &
        timeout 30 sh -c "until grep -q publishing /daemon.log; do sleep 0.1; done"
        as_nobody --groups prony test -r /run/prony/daemon.board
        as_nobody --clear-groups test ! -r /run/prony/daemon.board
        kill $! && wait $!

        apt-get install -y -qq --no-install-recommends gcc libc6-dev pkg-config cmake ninja-build >/dev/null
        sh /use_installed.sh /usr
        as_nobody --clear-groups sh /use_installed.sh /usr

        dpkg -i /prony.deb
        dpkg --purge prony
        test -z "$(find /usr /lib/ /etc -name "*prony*")"'
}

work=$(mktemp -d) root=$work/root
trap 'rm -rf --one-file-system "$work"' EXIT
umask 022
make_system
"test_$1" "${@:2}"
echo "bare Debian: $1 passed"
