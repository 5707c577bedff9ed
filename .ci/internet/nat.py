"""Two homes, each behind a router that does NAT and drops what it did not ask for.

    home1 192.168.1.2 -- router1 198.51.100.11 --+-- 198.51.100.1: the directory and the relay
    home2 192.168.2.2 -- router2 198.51.100.12 --+

The namespace that this runs in is the internet, and has no other interface.
"""

import json

import relay
from harness import directory, listed_games, passed, player, run, shell, wait
from relay import SERVER

ROUTER_RULES = """
table inet router {
    counter direct {}
    counter relayed {}
    chain wall {}
    chain input { type filter hook input priority 0; iifname wan drop; }
    chain forward {
        type filter hook forward priority 0;
        jump wall
        iifname wan ct state != established drop
        iifname wan ip saddr != 198.51.100.1 counter name direct
        iifname wan tcp sport 443 counter name relayed
    }
    chain nat { type nat hook postrouting priority 100; oifname wan masquerade; }
}"""
# A game may talk to the servers, to the other home and to its own network's games. Anything else
# is stray: a name server, a vendor, or the router's port mapping.
HOME_RULES = """
table inet home {
    counter stray {}
    chain output {
        type filter hook output priority 0;
        meta l4proto != { tcp, udp } accept
        th dport { 53, 853, 1900, 5351 } counter name stray drop
        ip daddr { 198.51.100.1, 198.51.100.11, 198.51.100.12, 192.168.1.2, 192.168.2.2 } accept
        oifname lo accept
        fib daddr type { broadcast, multicast } accept
        counter name stray drop
    }
}"""


def packets(namespace, counter):
    table = namespace.rstrip("12")
    listing = json.loads(shell(f"nft -j list counter inet {table} {counter}", namespace))
    return listing["nftables"][1]["counter"]["packets"]


def build_network():
    assert [link["ifname"] for link in json.loads(shell("ip -j link show up"))] == ["lo"]
    shell(f"ip link add internet up type bridge; ip addr add {SERVER}/24 dev internet")
    for n in 1, 2:
        shell(f"""
            ip netns add router{n}; ip netns add home{n}
            ip link add line{n} up master internet type veth peer name wan netns router{n}""")
        shell(f"""
            ip link add lan up type veth peer name eth0 netns home{n}
            ip addr add 192.168.{n}.1/24 dev lan
            ip addr add 198.51.100.1{n}/24 dev wan; ip link set wan up
            echo 1 >/proc/sys/net/ipv4/ip_forward; nft -f -""", f"router{n}", ROUTER_RULES)
        shell(f"""
            ip link set lo up; ip link set eth0 up; ip addr add 192.168.{n}.2/24 dev eth0
            ip route add default via 192.168.{n}.1; nft -f -""", f"home{n}", HOME_RULES)


def start_servers():
    server, listing = relay.start(), directory(listen=f"{SERVER}:0")
    return server, listing, ["--directory", listing.url, *relay.FLAGS]


def keeps_arriving(counter):
    """Some seconds' worth of the game reaches the guest's router by this path."""
    enough = packets("router2", counter) + 150
    wait(f"{counter} packets arrive", lambda: packets("router2", counter) >= enough)


def play_and_leave(host, guest, counter):
    keeps_arriving(counter)
    summary = guest.stop().expect("summary")
    assert host.label in summary["scores"], summary
    host.expect("left", name=guest.label)
    host.stop()


def by_hole_punching():
    server, listing, flags = start_servers()
    ada = player("Ada", "host", "--start", *flags, namespace="home1")
    wait("the other home sees the game", lambda: listed_games(*flags, namespace="home2"))
    assert listed_games(namespace="home2") == []
    bo = player("Bo", "quick", *flags, namespace="home2")
    bo.expect("spawned", name="Bo"), ada.expect("spawned", name="Bo")
    keeps_arriving("direct")
    server.kill(), listing.kill()
    play_and_leave(ada, bo, "direct")
    passed("quick match joins across two NATs, and play goes on without the relay and the directory")


def by_relay():
    for router in "router1", "router2":
        shell(f"nft add rule inet router wall iifname wan ip saddr != {SERVER} drop", router)
    direct = packets("router2", "direct")
    _, _, flags = start_servers()
    cy = player("Cy", "host", "--start", "--unlisted", *flags, namespace="home1")
    code = cy.expect("listening")["code"]
    assert listed_games(*flags, namespace="home2") == []
    di = player("Di", "join", code, *flags, namespace="home2")
    di.expect("spawned", name="Di"), cy.expect("spawned", name="Di")
    play_and_leave(cy, di, "relayed")
    assert packets("router2", "direct") == direct
    passed("with direct traffic blocked, a join code reaches an unlisted game through the relay")


def scenario():
    build_network()
    by_hole_punching()
    by_relay()
    stray = [packets(home, "stray") for home in ("home1", "home2")]
    assert stray == [0, 0], f"stray packets: {stray}"
    shell("bash -c 'echo >/dev/udp/192.168.1.1/5351' || true", "home1")
    assert packets("home1", "stray") == 1, "the counter does not count"
    passed("no packet was addressed to anyone but the players and the two servers")


run(scenario)
