"""Chromium and Firefox join a native host's game, fly, are hidden or frozen, and come back."""

import shutil
import signal
import time
from pathlib import Path

import chromium
import firefox
from harness import SCRATCH, directory, listings, passed, player, run, shell, wait
from page import PAGE, PORT, expect, fly, load, news, opened, photograph, press, recorded, serve

NAME = "<b>Wen</b>"
# The first game's Join button, in a window of this size.
WINDOW, JOIN_BUTTON = (1024, 576), (880, 148)
# To a browser, the page at this address comes from the internet.
PUBLIC = "198.51.100.9"
PUBLIC_PAGE = f"http://{PUBLIC}:{PORT}"


def pause(host, seat, what, action):
    aways = len(host.events("away", player=seat))
    action()
    host.expect("away", aways + 1, player=seat), host.expect("back", aways + 1, player=seat)
    passed(f"after {what} the browser is back in its seat")


def stop(*processes):
    """For longer than a connection lasts in silence."""
    for process in processes:
        process.signal(signal.SIGSTOP)
    time.sleep(35)
    for process in processes:
        process.signal(signal.SIGCONT)


def check_datagrams(tab):
    record = recorded(tab)
    sent, received, limit = record["sent"], record["received"], record["limit"]
    assert 0 < sent <= limit and 900 < received <= limit, (sent, received, limit)
    passed(f"it sent at most {sent} bytes at once and received {received}, and reports a limit of {limit}")


def join_from_the_list(tab, listing, name):
    load(tab, f"{PAGE}/?directory={listing.url}&name={name}")
    press(tab, "Enter")
    wait("the page searches", lambda: tab.evaluate("performance.getEntries().some((it) => it.name.endsWith('/v1/search'))"))
    tab.frames(3)
    photograph(tab, f"{tab.browser.label}-list")
    tab.click(*JOIN_BUTTON)


def in_chromium(tab, listing, ada, bo):
    join_from_the_list(tab, listing, NAME)
    seat = ada.expect("spawned", name=NAME)["player"]
    bo.expect("spawned", name=NAME)
    wait("the page sees the others", lambda: {"Ada", "Bo"} <= {it["name"] for it in news(tab, "joined")})
    passed("Chromium lists the game, joins beside a native guest and is given a ship")

    assert fly(tab) == seat
    photograph(tab, "chromium-flying")
    passed("its keys move the ship on the host")
    check_datagrams(tab)

    pause(ada, seat, "35 s as a frozen tab", lambda: tab.freeze(35))
    assert fly(tab) == seat
    photograph(tab, "chromium-back")
    pause(ada, seat, "a stop that outlasts its connection", lambda: stop(tab.browser))
    assert fly(tab) == seat
    # Bo would otherwise take over, and rightly stay the host. He accepts no browsers.
    stop(ada, bo)
    assert fly(tab) == seat
    passed("its dials while the host is stopped do not make Chromium hold the next one back")

    load(tab, f"{PAGE}/?join={ada.expect('listening')['invite']}&name={NAME}")
    assert fly(tab) == seat
    assert len(ada.events("joined")) == 3 and not ada.events("left")
    passed("a link with the invite, and no directory, leads back to the same seat")


def from_the_internet(tab, ada):
    link = f"{PUBLIC_PAGE}/?name=Xi#join={ada.expect('listening')['invite']}"
    tab.set_local_access(PUBLIC_PAGE, "denied")
    load(tab, link)
    assert "site's settings" in expect(tab, "permission_needed")["cure"]
    photograph(tab, "chromium-permission")
    tab.set_local_access(PUBLIC_PAGE, "granted")
    load(tab, link.replace("Xi", "Yo"))
    ada.expect("spawned", name="Yo")
    assert not news(tab, "permission_needed") and not ada.events("joined", name="Xi")
    passed("a page from the internet that is denied the local network is told the cure, and joins once allowed")


def in_firefox(tab, listing, ada):
    join_from_the_list(tab, listing, "Fay")
    seat = ada.expect("spawned", name="Fay")["player"]
    assert fly(tab) == seat
    photograph(tab, "firefox-flying")
    passed("Firefox lists the game, joins, and flies")
    check_datagrams(tab)

    def hide():
        with tab.hidden():
            time.sleep(12)
            assert not ada.events("back", player=seat)[len(backs):]

    backs = ada.events("back", player=seat)
    pause(ada, seat, "12 s as a hidden tab", hide)
    assert fly(tab) == seat


def changed_content():
    """Content that a page lacks and must download, which takes datagrams of the full size."""
    folder = shutil.copytree(Path(__file__).resolve().parents[2] / "games/space-combat/content", SCRATCH / "content")
    scenario = folder / "scenarios/skirmish.toml"
    scenario.write_text(scenario.read_text().replace("radius = 700.0", "radius = 710.0"))
    return folder


def scenario():
    listing = directory()
    serve()
    flags = ["--start", "--browsers", "--directory", listing.url, "--score-limit", 0, "--time-limit", 0]
    ada = player("Ada", "host", "--content", changed_content(), *flags)
    bo = player("Bo", "join", ada.expect("listening")["address"])
    bo.expect("spawned", name="Bo")
    wait("the game is listed", lambda: listings(listing))

    with opened(chromium.Tab(*WINDOW, f"--unsafely-treat-insecure-origin-as-secure={PUBLIC_PAGE}")) as tab:
        in_chromium(tab, listing, ada, bo)
        shell(f"ip addr add {PUBLIC}/32 dev lo")
        from_the_internet(tab, ada)
    with opened(firefox.Tab(*WINDOW)) as tab:
        in_firefox(tab, listing, ada)


run(scenario)
