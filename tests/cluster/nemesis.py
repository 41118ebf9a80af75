"""Brings about one fault after another. The seed decides which, where and for how long."""

import random
import time
from collections import Counter
from collections.abc import Callable, Sequence

from harness.cluster import Cluster, Node
from harness.processes import PATIENCE


class Nemesis:
    def __init__(self, cluster: Cluster, tables: Sequence[str], seed: int, *, skews: bool) -> None:
        self.counts: Counter[str] = Counter()
        self._cluster = cluster
        self._tables = tables
        self._chance = random.Random(seed)
        self._deck: list[Callable[[Node, list[Node]], None]] = []
        self.faults = [
            *(self.kill, self.kill_two, self.kill_three, self.kill_all),
            *(self.terminate, self.pause, self.wipe, self.replace),
            *(self.split, self.kill_in_split, self.kill_in_drain, self.flush_and_compact),
            *(self.lose_etcd_leader, self.lose_etcd_quorum),
        ]
        if skews:
            self.faults.append(self.skew_clocks)
        if cluster.namespaces:
            self.faults += [
                self.isolate,
                self.cut_from_peers,
                self.cut_from_etcd,
                self.cut_one_link,
                self.halve,
            ]

    def strike(self) -> None:
        """Every kind comes once before any comes again. On return every server is up and in reach, though
        the cluster may still be recovering."""
        time.sleep(self._chance.uniform(0, 0.5))
        self._deck = self._deck or self._chance.sample(self.faults, len(self.faults))
        fault = self._deck.pop()
        victim, *others = self._chance.sample(self._cluster.nodes, len(self._cluster.nodes))
        self.counts[fault.__name__] += 1
        print(time.strftime("%T"), self.counts.total(), fault.__name__, victim, others, flush=True)
        fault(victim, others)
        self._cluster.revive()
        self._cluster.check()

    def _hold(self) -> None:
        """Too short for anyone to act, or about as long as a failover takes, or longer."""
        time.sleep(self._chance.uniform(*self._chance.choice([(0, 1), (1.5, 3), (3, 5)])))

    def _cut(self, side: Sequence[Node], other_side: Sequence[Node], *, one_way: bool = False) -> None:
        self._cluster.namespaces.cut(side, other_side, one_way=one_way)
        self._hold()

    def _split_words(self) -> list[str]:
        return ["split", self._chance.choice(self._tables), self._chance.randbytes(4).hex()]

    def kill(self, victim: Node, _: list[Node]) -> None:
        victim.kill()
        self._hold()

    def kill_two(self, victim: Node, others: list[Node]) -> None:
        self.kill(victim, others)
        others[0].kill()

    def kill_three(self, _: Node, others: list[Node]) -> None:
        """For so long that the last node gives up on its writes, some of them uncertain."""
        for node in others:
            node.kill()
        time.sleep(4.5)

    def kill_all(self, victim: Node, others: list[Node]) -> None:
        for node in [victim, *others]:
            node.kill()

    def terminate(self, victim: Node, _: list[Node]) -> None:
        victim.stop()

    def pause(self, victim: Node, _: list[Node]) -> None:
        victim.pause()
        self._hold()

    def wipe(self, victim: Node, _: list[Node]) -> None:
        self._cluster.wait_healthy()
        victim.wipe()

    def replace(self, victim: Node, _: list[Node]) -> None:
        """Regions move off it, and then onto the new node at its address."""
        self._cluster.run("drain", victim.address)
        victim.stop()
        victim.wipe()

    def split(self, *_: object) -> None:
        self._cluster.run(*self._split_words())

    def kill_in_split(self, victim: Node, others: list[Node]) -> None:
        splitting = self._cluster.spawn(*self._split_words(), via=others)
        time.sleep(self._chance.uniform(0.01, 0.08))
        victim.kill()
        self._cluster.revive()
        splitting.communicate(timeout=PATIENCE)

    def kill_in_drain(self, victim: Node, others: list[Node]) -> None:
        """A node dies while it gives or takes copies."""
        draining = self._cluster.spawn("drain", others[0].address, via=others)
        time.sleep(self._chance.uniform(0.02, 0.3))
        victim.kill()
        self._cluster.revive()
        draining.communicate(timeout=PATIENCE)
        self._cluster.run("drain", others[0].address, "--cancel")

    def flush_and_compact(self, *_: object) -> None:
        for table in self._tables:
            self._cluster.run("flush", table)
        self._cluster.run("compact", self._chance.choice(self._tables))

    def lose_etcd_leader(self, *_: object) -> None:
        leader = self._cluster.etcd_leader()
        self._chance.choice([leader.kill, leader.pause])()
        self._hold()

    def lose_etcd_quorum(self, victim: Node, _: list[Node]) -> None:
        for member in self._chance.sample(self._cluster.etcd, 2):
            self._chance.choice([member.kill, member.pause])()
        if self._chance.random() < 0.5:
            victim.kill()
        self._hold()

    def skew_clocks(self, *_: object) -> None:
        """They stay so, by seconds or by days, until the next time."""
        for node in self._cluster.nodes:
            node.skew(self._chance.randint(-100, 100) * self._chance.choice([1, 3600]))
        time.sleep(1)

    def isolate(self, victim: Node, others: list[Node]) -> None:
        self._cut([victim], [*others, *self._cluster.etcd])

    def cut_from_peers(self, victim: Node, others: list[Node]) -> None:
        self._cut([victim], others)

    def cut_from_etcd(self, victim: Node, _: list[Node]) -> None:
        self._cut([victim], self._cluster.etcd)

    def cut_one_link(self, victim: Node, others: list[Node]) -> None:
        self._cut([victim], others[:1], one_way=self._chance.random() < 0.5)

    def halve(self, victim: Node, others: list[Node]) -> None:
        self._cut([victim, others[0]], others[1:])
