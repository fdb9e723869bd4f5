"""Debian's packages, unpacked but not installed, and small guests built from them."""

import fcntl
import os
import re
import subprocess
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "prony-tests"


class NotAvailable(Exception):
    pass


def _apt(tool: str, architecture: str, *argv: str) -> str:
    home = CACHE / architecture
    settings = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "APT::Sandbox::User": "root",
        "Dir::State::Lists": home / "lists",
        "Dir::State::status": os.devnull,
        "Dir::Cache": home / "cache",
    }
    options = [f"-o{name}={value}" for name, value in settings.items()]
    done = subprocess.run([tool, *options, *argv], cwd=home, capture_output=True, text=True)
    if done.returncode != 0:
        raise NotAvailable(f"{tool} {' '.join(argv)} for {architecture}: {done.stderr.strip()}")
    return done.stdout


def _download(architecture: str, packages: tuple[str, ...], into: Path) -> None:
    home = CACHE / architecture
    _apt("apt-get", architecture, "update")
    for package in packages:
        if package.startswith("linux-image-"):  # the package that this name stands for today
            depends = _apt("apt-cache", architecture, "depends", package)
            package = re.findall(r"Depends: (linux-image-\S+)", depends)[0]
        _apt("apt-get", architecture, "download", package)
    for archive in home.glob("*.deb"):
        subprocess.run(["dpkg", "-x", archive, into], check=True)
        archive.unlink()


def unpacked(*packages: str, architecture: str = "") -> Path:
    """A directory with just these packages' files. Raises NotAvailable."""
    if not Path("/usr/bin/dpkg").exists():
        raise NotAvailable("this is not Debian")
    if not architecture:
        architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    home = CACHE / architecture
    for directory in ("lists/partial", "cache"):
        (home / directory).mkdir(parents=True, exist_ok=True)

    root = home / "+".join(packages)
    with open(home / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            _download(architecture, packages, home / "temporary")
            (home / "temporary").rename(root)
    return root


def kernel(architecture: str) -> tuple[Path, Path]:
    """The cloud kernel's image, and the directory that holds its modules."""
    root = unpacked(f"linux-image-cloud-{architecture}", architecture=architecture)
    return next(root.glob("boot/vmlinuz-*")), root


def initramfs(root: Path, architecture: str, script: str) -> Path:
    """Packs a directory, with BusyBox and an init that runs the script and then powers off."""
    busybox = next(unpacked("busybox-static", architecture=architecture).glob("**/bin/busybox"))
    for directory in ("bin", "proc", "sys", "dev", "tmp"):
        (root / directory).mkdir(parents=True, exist_ok=True)
    (root / "bin/busybox").write_bytes(busybox.read_bytes())
    (root / "init").write_text(
        "#!/bin/busybox sh\n/bin/busybox --install -s /bin\n"
        "mount -t proc p /proc; mount -t sysfs s /sys; mount -t devtmpfs d /dev\n"
        f"{script}\npoweroff -f\n"
    )
    for program in ("bin/busybox", "init"):
        (root / program).chmod(0o755)

    archive = root.with_suffix(".cpio")
    names = "\n".join([".", *(str(path.relative_to(root)) for path in sorted(root.rglob("*")))])
    command = ["cpio", "--quiet", "-o", "-H", "newc", "-O", str(archive)]
    subprocess.run(command, cwd=root, input=names, text=True, check=True)
    return archive


def cases(console: str, script: str) -> dict[str, str]:
    """What a guest printed between @NAME and @end, for each line such as `case_ NAME ...`."""
    printed = dict(re.findall(r"@(\w+)\n(.*?)@end", console, re.DOTALL))
    assert list(printed) == re.findall(r"\n\w+_ (\w+)", script), console
    return printed
