"""A game through two copies of the directory on one Redis, while Redis and then its hosts die."""

from harness import Process, directory, holds_within, listed_games, listings, passed, player, run, wait


def redis():
    server = Process("redis", "redis-server", "--bind", "127.0.0.1", "--port", 6379, "--save", "")
    wait("Redis starts", lambda: any("Ready to accept" in line for line in server.lines))
    return server


def scenario():
    store = redis()
    one, other = (directory("--store", "redis://127.0.0.1:6379") for _ in range(2))

    def hosts():
        return [game["host"] for game in listings(other) or []]

    ada = player("Ada", "host", "--start", "--directory", one.url)
    code = ada.expect("listening")["code"]
    holds_within(15, "a game hosted through one copy is listed through the other", lambda: hosts() == ["Ada"])
    assert [game["code"] for game in listed_games("--directory", other.url)] == [code]
    bo = player("Bo", "join", code.lower(), "--directory", other.url)
    bo.expect("spawned", name="Bo")

    store.kill()
    assert listings(other) is None
    passed(f"without Redis the host is told: {ada.expect('unlisted')['reason']}")
    store = redis()
    holds_within(15, "it is listed again after Redis restarts empty", lambda: hosts() == ["Ada"])

    ada.kill()
    holds_within(15, "the heir takes the listing over", lambda: hosts() == ["Bo"])
    assert bo.expect("listening")["code"] == code
    bo.kill()
    holds_within(15, "it is gone after its host is killed", lambda: listings(other) == [])

    cy = player("Cy", "host", "--directory", one.url)
    wait("another game is listed", lambda: hosts() == ["Cy"])
    cy.stop()
    holds_within(2, "a host that leaves withdraws its listing", lambda: listings(other) == [])
    one.stop(), other.stop()
    passed("both copies stop cleanly on SIGTERM")


run(scenario)
