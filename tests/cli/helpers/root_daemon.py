"""A daemon that runs as root, for the tests of what its unprivileged users can read."""

from recordings import ZONE, powered_machine, start_daemon
from support import as_nobody, preload

GROUP = 54321


class RootDaemon:
    """Root's daemon on a machine whose energy only root may read, and its users."""

    def __init__(self, public, start):
        self.public, self.start, self.board = public, start, public / "board"
        self.machine = powered_machine(public / "machine")
        (self.machine.root / ZONE / "energy_uj").chmod(0o400)

    def launch(self, *argv, group=GROUP):
        env = self.machine.sysroot()
        env["LD_PRELOAD"] += " " + preload("prony_group")["LD_PRELOAD"]
        env.update({"PRONY_TEST_GID": str(group)} if group else {})
        return start_daemon(self.start, "--board", self.board, *argv, env=env)

    def user(self, *groups):
        return {
            **as_nobody(),
            "extra_groups": groups,
            "binary": self.public / "prony",
            "env": {**self.machine.sysroot(), "PRONY_BOARD": str(self.board)},
        }
