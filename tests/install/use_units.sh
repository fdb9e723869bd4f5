#!/bin/bash
# Uses both systemd units as an administrator would. It runs in the guest of systemd_guest.sh.
set -eu
trap 'journalctl --no-pager -n 60 -u prony -u prony-serve' EXIT
port=7766

# until_true DESCRIPTION COMMAND...
until_true() {
    local end=$((SECONDS + 90))
    until "${@:2}"; do
        ((SECONDS < end)) || { echo "FAILED: $1" && exit 1; }
        sleep 0.5
    done
    echo "ok: $1"
}

exports() { curl -s "http://127.0.0.1:$port/metrics" | grep "$1" >/dev/null; }
property() { systemctl show --value -p "$2" "$1"; }
has_restarted() { [[ $(property "$1" NRestarts) == "$2" && $(property "$1" SubState) == running ]]; }
has_no_capability() { grep -q '^CapPrm:.0*$' "/proc/$(property "$1" MainPID)/status"; }
reads_daemon() { exports '^prony_up{sampler="daemon"} 1' && exports '^prony_system_busy_seconds'; }

systemctl enable --now prony-serve
until_true "serve starts the daemon, and reads it" reads_daemon
until_true "serve has no capability" has_no_capability prony-serve
until_true "the daemon counts perf events" exports '^prony_cpu_cpu_migrations_total{cpu="1"'

systemd-run --quiet --unit=burner -p CPUQuota=50% sh -c 'while :; do :; done'
until_true "a unit's CPU time is exported" exports '^prony_service_cpu_seconds_total.*burner.service.* [0.]*[1-9]'
until_true "so is its throttling" exports '^prony_service_throttled_periods_total.*burner.service.* [1-9]'
until_true "the probes run" exports '^prony_cpu_clock_hertz.*clock-probe'
systemctl stop burner

systemctl kill --signal=KILL prony
until_true "the daemon restarts after a crash" has_restarted prony 1
until_true "serve reads the new daemon" reads_daemon
systemctl kill --signal=KILL prony-serve
until_true "serve restarts after a crash" has_restarted prony-serve 1
until_true "it serves again" reads_daemon

rm -r /run/prony
until_true "a removed board comes back" test -e /run/prony/daemon.board
until_true "serve reads the new board" reads_daemon

systemctl stop prony
until_true "a stopped daemon shows in prony_up" exports '^prony_up{sampler="daemon"} 0'

echo 0 >/sys/devices/system/cpu/cpu1/online
echo 'PRONY_SERVE_OPTIONS="--listen 9000"' >/etc/default/prony
port=9000
systemctl restart prony prony-serve
until_true "both restart, with the options in /etc/default/prony" reads_daemon
echo 1 >/sys/devices/system/cpu/cpu1/online
until_true "a CPU that comes online is counted" exports '^prony_cpu_cpu_migrations_total{cpu="1"'
until_true "and described" exports '^prony_cpu_info{cpu="1"'

systemctl stop prony prony-serve
[[ $(property prony Result) == success && $(property prony-serve Result) == success ]]
echo "both units passed"
