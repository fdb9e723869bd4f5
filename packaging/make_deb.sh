#!/usr/bin/env bash
# make_deb.sh DIRECTORY: builds a copy of the sources into DIRECTORY/prony_VERSION_ARCHITECTURE.deb.
set -euo pipefail
mkdir -p "$1"
output=$(realpath "$1")
cd "$(dirname "$0")/.."
umask 022

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/prony"
tar -c --exclude=./.git --exclude=./build --exclude='./build-*' . | tar -x -C "$work/prony"
version=$(sed -n 's/^project(prony VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)
date=$(git log -1 --format=%cD 2>/dev/null || date -R)

cd "$work/prony"
cp -r packaging/debian .
cat >debian/changelog <<END
prony ($version) unstable; urgency=medium

  * Prony $version.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $date
END
{
    cat LICENSE
    printf '\nThe pages of prony view and prony serve hold dygraphs. Its notice follows.\n\n'
    cat /usr/share/doc/libjs-dygraphs/copyright 2>/dev/null || echo 'It is under the MIT licence.'
} >debian/copyright

DEB_BUILD_OPTIONS="noautodbgsym terse ${DEB_BUILD_OPTIONS-}" \
    dpkg-buildpackage --build=binary --no-sign --jobs=auto >"$work/log" 2>&1 || {
    grep -v '^\[' "$work/log" | tail -n 40 >&2
    exit 1
}
cp "$work"/prony_*.deb "$output"
echo "$output/$(basename "$work"/prony_*.deb)"
