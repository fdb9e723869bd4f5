#!/usr/bin/env bash
# Tests Prony in a minimal Debian, which debootstrap creates from this machine's mirror.
#   bare_debian.sh readme        the README's commands on a clone of HEAD, then cmake --install
#   bare_debian.sh package DEB   installs, uses and purges the package
# It exits with 77 where this machine cannot make such a system.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/install/debian_root.bash
source "$here/debian_root.bash"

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
        test ! -e /etc/systemd/system/multi-user.target.wants/prony-serve.service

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

cp "$here/use_installed.sh" "$root"
"test_$1" "${@:2}"
echo "bare Debian: $1 passed"
