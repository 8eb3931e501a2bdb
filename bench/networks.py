"""Seeded random lab networks, and what fair sharing says of them."""

from __future__ import annotations

import random
from dataclasses import dataclass, field

PAYLOAD_SHARE = 1448 / 1514  # Of a full Ethernet frame, with TCP time stamps.

Wire = tuple[str, str]


@dataclass(frozen=True)
class Transfer:
    source: str
    destination: str
    size_bytes: int

    def argument(self) -> str:
        return f"{self.source}:{self.destination}:{self.size_bytes}"


@dataclass
class Link:
    ends: tuple[str, str]
    mbit: float
    reverse_mbit: float
    delay_ms: float = 0
    loss: float = 0
    half_duplex: bool = False


@dataclass
class Network:
    sites: dict[str, list[str]]
    host_mbit: dict[str, float]
    links: list[Link]
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def hosts(self) -> list[str]:
        return [host for hosts in self.sites.values() for host in hosts]

    def site_of(self, host: str) -> str:
        return next(site for site, hosts in self.sites.items() if host in hosts)

    def address_of(self, host: str) -> str:
        site = self.site_of(host)
        return f"10.{list(self.sites).index(site) + 1}.0.{self.sites[site].index(host) + 2}"

    def toml(self) -> str:
        lines = [f"{key} = {value}" for key, value in self.settings.items()]
        for site, hosts in self.sites.items():
            lines += ["[[site]]", f'name = "{site}"']
            lines += [f'hosts = "{",".join(hosts)}"'] if hosts else []
        for link in self.links:
            lines += [
                "[[link]]",
                f'between = ["{link.ends[0]}", "{link.ends[1]}"]',
                f'rate = "{link.mbit}Mbit"',
                f'reverse_rate = "{link.reverse_mbit}Mbit"',
                f'delay = "{link.delay_ms}ms"',
                f"loss = {link.loss}",
                f"half_duplex = {str(link.half_duplex).lower()}",
            ]
        for host, mbit in self.host_mbit.items():
            lines += ["[[host]]", f'name = "{host}"', f'rate = "{mbit}Mbit"']
        return "\n".join(lines) + "\n"

    def route(self, source: str, destination: str) -> dict[Wire, float]:
        """The goodput of each wire on the way, by the fewest hops as the lab has it."""
        onward: dict[str, tuple[str, Link]] = {}
        goal = self.site_of(destination)
        reached = [goal]
        for site in reached:
            for link in self.links:
                other = link.ends[link.ends[0] == site]
                if site in link.ends and other not in reached:
                    reached.append(other)
                    onward[other] = (site, link)
        mbit = {(host, way): self.host_mbit[host]
                for host, way in ((source, "out"), (destination, "in")) if host in self.host_mbit}
        site = self.site_of(source)
        while site != goal:
            ahead, link = onward[site]
            wire = link.ends if link.half_duplex else (site, ahead)
            mbit[wire] = link.mbit if site == link.ends[0] else link.reverse_mbit
            site = ahead
        return {wire: rate * 1e6 * PAYLOAD_SHARE for wire, rate in mbit.items()}

    def goodput_bps(self, source: str, destination: str) -> float:
        return min(self.route(source, destination).values())

    def finish_times(self, transfers: list[Transfer]) -> list[float]:
        routes = [self.route(each.source, each.destination) for each in transfers]
        bits_left = {index: 8.0 * each.size_bytes for index, each in enumerate(transfers)}
        ends = [0.0] * len(transfers)
        while bits_left:
            rates = fair_rates({index: routes[index] for index in bits_left})
            step = min(bits / rates[index] for index, bits in bits_left.items())
            for index in list(bits_left):
                ends[index] += step
                bits_left[index] -= rates[index] * step
                if bits_left[index] < 1:
                    del bits_left[index]
        return ends


def fair_rates(routes: dict[int, dict[Wire, float]]) -> dict[int, float]:
    spare = {wire: rate for route in routes.values() for wire, rate in route.items()}
    rates: dict[int, float] = {}
    while len(rates) < len(routes):
        rising = {wire: [flow for flow, route in routes.items() if wire in route and flow not in rates]
                  for wire in spare}
        level, full = min((spare[wire] / len(flows), wire) for wire, flows in rising.items() if flows)
        for flow in rising[full]:
            rates[flow] = level
            for wire in routes[flow]:
                spare[wire] -= level
    return rates


def random_network(shape: str, host_count: int, site_count: int, chance: random.Random,
                   delay_ms: float = 0) -> Network:
    """`shape` is star, wide (uplinks wider than any host), ring or pair. `delay_ms` is per link."""
    names = [f"n{number:02}" for number in range(1, host_count + 1)]
    chance.shuffle(names)
    sites = {f"s{site}": names[site::site_count] for site in range(site_count)}
    if shape == "ring":
        ends = [(f"s{site}", f"s{(site + 1) % site_count}") for site in range(site_count)]
    elif shape == "pair":
        ends = [("s0", "s1")]
    else:
        ends = [(site, "core") for site in sites]
        sites["core"] = []
    low, high = (70, 140) if shape == "wide" else (20, 90)
    links = []
    for pair in ends:
        mbit = chance.randint(low, high)
        links.append(Link(pair, mbit, chance.choice([mbit, chance.randint(low, high)]), delay_ms))
    choices = [50] if shape == "wide" else [50, 100, 100, 100, 150]
    return Network(sites, {name: chance.choice(choices) for name in names}, links)


def random_transfers(network: Network, chance: random.Random, low_mb: float = 5,
                     high_mb: float = 50) -> list[Transfer]:
    transfers = []
    for _ in range(chance.randint(2, 10)):
        source, destination = chance.sample(network.hosts, 2)
        transfers.append(Transfer(source, destination, int(chance.uniform(low_mb, high_mb) * 1e6)))
    return transfers
