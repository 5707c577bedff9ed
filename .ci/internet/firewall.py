"""An office whose firewall lets nothing out but TCP to port 443.

    office 192.168.7.2: the browsers and a native guest  --  internet 198.51.100.1: the relay and a host

The namespace that this runs in is the office. It also serves the page and the directories.
"""

import json
import time

import chromium
import firefox
import relay
from harness import directory, listings, passed, player, run, shell, wait
from page import PAGE, expect, fly, load, news, opened, photograph, press, recorded, serve

RULES = """
table inet office {
    counter udp_dropped {}
    chain outage {}
    chain input { type filter hook input priority 0; jump outage; }
    chain output {
        type filter hook output priority 0;
        meta l4proto udp counter name udp_dropped drop
        oifname lo accept
        ct direction reply accept
        tcp dport 443 accept
        drop
    }
}"""
FALLBACK_SECONDS = 3
# Where the buttons are, in a window of this size.
WINDOW = (640, 360)
JOIN = (550, 92)
HOST_A_GAME, FEWER_BOTS, OPEN_LOBBY, COPY_INVITE, START_NOW = (114, 197), (469, 137), (464, 292), (587, 24), (412, 331)


def build_network():
    assert [link["ifname"] for link in json.loads(shell("ip -j link show up"))] == ["lo"]
    shell("""
        ip netns add internet; ip link add wan up type veth peer name line netns internet
        ip addr add 192.168.7.2/24 dev wan; ip route add default via 192.168.7.1; nft -f -""", text=RULES)
    shell(f"""
        ip link set lo up; ip link set line up
        ip addr add {relay.SERVER}/24 dev line; ip addr add 192.168.7.1/24 dev line""", "internet")


def dropped():
    return json.loads(shell("nft -j list counter inet office udp_dropped"))["nftables"][1]["counter"]["packets"]


def native_guest(ada, invite):
    began, before = time.monotonic(), dropped()
    # As an heir it would take the stall below for the loss of its host.
    bo = player("Bo", "join", invite, "--no-migration", *relay.FLAGS)
    bo.expect("joined", name="Ada")
    took = time.monotonic() - began
    assert took < FALLBACK_SECONDS and dropped() > before, took
    bo.expect("spawned", name="Bo")
    passed(f"a native guest tries UDP, and has its seat through the relay after {took:.1f} s")

    shell("nft add rule inet office outage iifname wan drop")
    bo.expect("host_away"), ada.expect("away", name="Bo")
    time.sleep(3)
    shell("nft flush chain inet office outage")
    bo.expect("host_back"), ada.expect("back", name="Bo")
    assert "Ada" in bo.stop().expect("summary")["scores"]
    ada.expect("left", name="Bo")
    passed("it plays on after its TCP stream has stalled")


def browser_guest(tab, ada, listing):
    load(tab, f"{PAGE}/?relay={relay.URL}&directory={listing.url}&name=Wen")
    press(tab, "Enter")
    wait("the page dials the game in its list", lambda: tab.click(*JOIN) or recorded(tab).get("dialled"))
    joined, record = expect(tab, "joined", name="Ada"), recorded(tab)
    took = joined["at"] - record["dialled"]
    assert record["limit"] is None and took < FALLBACK_SECONDS, took
    assert fly(tab) == ada.expect("spawned", name="Wen")["player"]
    passed(f"a browser tries WebTransport, has its seat through the relay after {took:.1f} s, and flies")


def browsers_alone(host, guest):
    listing = directory()
    load(host, f"{PAGE}/?relay={relay.URL}&directory={listing.url}&name=Fay")
    press(host, "Enter")
    for button in HOST_A_GAME, *[FEWER_BOTS] * 4, OPEN_LOBBY:
        host.click(*button)
    expect(host, "listening")
    wait("the browser lists its game", lambda: listings(listing))
    link = wait("the link is copied", lambda: host.click(*COPY_INVITE) or recorded(host)["copied"])
    load(guest, link.replace("?", "?name=Wen&", 1))
    expect(host, "joined", name="Wen"), expect(guest, "joined", name="Fay")
    photograph(host, "relay-lobby")
    host.click(*START_NOW)
    seat = fly(guest)
    photograph(guest, "relay-guest")
    passed("Firefox hosts, and Chromium joins by its link and flies, with no native host")

    with host.hidden():
        silences = len(news(guest, "host_away"))
        time.sleep(5)
        assert fly(guest) == seat
        assert len(news(guest, "host_away")) == silences and not news(guest, "host_changed")
    passed("the host's tab keeps ticking while it is hidden")

    host.browser.kill()
    expect(guest, "host_changed", name="Wen")
    assert fly(guest) == seat
    passed("when the host's browser is killed, the other takes over")


def scenario():
    build_network()
    serve()
    relay.start("internet")
    listing = directory(listen="192.168.7.2:0")
    flags = ["--start", "--browsers", "--directory", listing.url, "--score-limit", 0, "--time-limit", 0, *relay.FLAGS]
    ada = player("Ada", "host", *flags, namespace="internet")
    invite = ada.expect("listening")["invite"]
    with opened(chromium.Tab(*WINDOW)) as tab:
        native_guest(ada, invite)
        browser_guest(tab, ada, listing)
        tab.navigate("about:blank")
        ada.stop()
        with opened(firefox.Tab(*WINDOW)) as host:
            browsers_alone(host, tab)


run(scenario)
