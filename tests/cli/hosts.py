"""Namespaces of the tests' own: hosts joined by a cable that leads nowhere else, and small disks. They need root."""

import os
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from driver import HANG_SECONDS

SUBNET = "192.0.2.0/24"  # reserved for examples


class UnavailableError(Exception):
    """This machine cannot do what a test needs."""


def wait_until(condition, seconds=HANG_SECONDS):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s")
        time.sleep(0.02)


class Namespace:
    """It has no name, and lasts as long as a process that waits for its input to close."""

    def __init__(self, *kinds):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        try:
            self.keeper = subprocess.Popen(["unshare", *kinds, "sh", "-c", "echo made; exec cat"], text=True, **pipes)
        except FileNotFoundError as error:
            raise UnavailableError("namespaces cannot be made without unshare") from error
        if not self.keeper.stdout.readline():
            raise UnavailableError(f"namespaces cannot be made: {self.keeper.communicate()[1].strip()}")
        self.enter = ["nsenter", f"--target={self.keeper.pid}", *kinds]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.keeper.communicate()

    def set_up(self, *command):
        done = subprocess.run([*self.enter, *map(str, command)], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise UnavailableError(f"{command[0]} fails in a new namespace: {done.stderr.strip()}")


class Host(Namespace):
    def __init__(self, name, address):
        super().__init__("--net", "--uts")
        self.name, self.address = name, address

    def __exit__(self, *_):
        self.crash()
        super().__exit__()

    def crash(self):
        """Kills all that was started on this host."""
        network = Path(f"/proc/{self.keeper.pid}/ns/net").readlink()
        for link in Path("/proc").glob("[0-9]*/ns/net"):
            with suppress(OSError):
                if link.readlink() == network and int(link.parts[2]) != self.keeper.pid:
                    os.kill(int(link.parts[2]), signal.SIGKILL)


@contextmanager
def two_hosts():
    with ExitStack() as stack:
        first, second = hosts = [stack.enter_context(Host(f"host{n}", f"192.0.2.{n}")) for n in (1, 2)]
        first.set_up("ip", "link", "add", "eth0", "type", "veth", "peer", "name", "eth0", "netns", second.keeper.pid)
        for host in hosts:
            host.set_up("hostname", host.name)
            host.set_up("ip", "address", "add", f"{host.address}/24", "dev", "eth0")
            host.set_up("ip", "link", "set", "eth0", "up")
            host.set_up("ip", "link", "set", "lo", "up")
        yield hosts


# The other tests keep Open MPI to the loopback interface.
OVER_THE_CABLE = {"OMPI_MCA_oob_tcp_if_include": SUBNET, "OMPI_MCA_btl_tcp_if_include": SUBNET}
