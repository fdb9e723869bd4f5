# Sourced by the scripts that test in a minimal Debian. It creates that system in $root, from this
# machine's mirror, or exits with 77 if it cannot. DEBIAN_SUITE names a release other than ours.
work=$(mktemp -d) root=$work/root
trap 'rm -rf --one-file-system "$work"' EXIT
umask 022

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
    unshare --mount debootstrap --variant=minbase "${DEBIAN_SUITE:-$suite}" "$root" "$mirror" >"$work/log" 2>&1 ||
        skip "$(tail -n 3 "$work/log")"
    cp /etc/hosts "$root/etc"
    apt-config dump Acquire | grep -i 'proxy' >"$root/etc/apt/apt.conf.d/proxy" || true
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/quick"
}

make_system
