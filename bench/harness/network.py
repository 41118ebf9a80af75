"""Where a cluster's servers live: on loopback, or each in a network namespace of its own."""

import ctypes
import functools
import itertools
import os
import random
import subprocess
from collections.abc import Iterable
from pathlib import Path

from harness.commands import BenchError, Command
from harness.processes import Server, Yard, wait_for

_CLONE_NEWNET = 0x40000000
_subnets = itertools.count(1)


def _ip(*commands: str, entrance: Command = ()) -> None:
    subprocess.run([*entrance, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


@functools.cache
def leave_host_network() -> bool:
    """Moves this process to a new, empty network namespace, if it may. Call it before any thread starts."""
    if ctypes.CDLL(None).unshare(_CLONE_NEWNET) != 0:
        return False
    _ip("link set lo up")
    return True


class Loopback:
    """Addresses that no other cluster on this machine is likely to have."""

    def __init__(self) -> None:
        chance = random.SystemRandom()
        self._subnet = f"127.{chance.randrange(1, 255)}.{chance.randrange(256)}"
        self._hosts = itertools.count(1)

    def add_host(self) -> tuple[str, Command]:
        """Its address, and what runs a command there."""
        return f"{self._subnet}.{next(self._hosts)}", ()


class Namespaces:
    """This process routes between the hosts, and reaches them all whatever is cut. The namespaces have no
    names, so they end with their processes."""

    def __init__(self, yard: Yard) -> None:
        if not leave_host_network():
            raise BenchError("network namespaces need root")
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        self._yard = yard
        self._subnet = f"10.77.{next(_subnets)}"
        self._hosts = itertools.count(1)
        self._cuts: set[str] = set()

    def add_host(self) -> tuple[str, Command]:
        host, router = f"{self._subnet}.{next(self._hosts)}", f"{self._subnet}.254"
        holder = self._yard.spawn(["unshare", "--net", "sleep", "infinity"]).pid
        ours = os.readlink("/proc/thread-self/ns/net")
        wait_for("a namespace", lambda: os.readlink(f"/proc/{holder}/ns/net") != ours)
        entrance = ["nsenter", f"--net=/proc/{holder}/ns/net"]
        _ip(
            f"link add name to{holder} type veth peer name eth0 netns {holder}",
            f"address add {router} peer {host} dev to{holder}",
            f"link set to{holder} up",
        )
        _ip(
            f"address add {host} peer {router} dev eth0",
            "link set eth0 up",
            "link set lo up",
            f"route add default via {router}",
            entrance=entrance,
        )
        return host, entrance

    def cut(self, side: Iterable[Server], other_side: Iterable[Server], *, one_way: bool = False) -> None:
        """Packets between them vanish; with `one_way`, only those from `side`."""
        pairs = list(itertools.product(side, other_side))
        pairs += [] if one_way else [(second, first) for first, second in pairs]
        rules = {f"from {first.host} to {second.host} blackhole priority 10" for first, second in pairs}
        _ip(*(f"rule add {rule}" for rule in rules - self._cuts))
        self._cuts |= rules

    def heal(self) -> None:
        _ip(*(f"rule del {rule}" for rule in self._cuts))
        self._cuts.clear()
