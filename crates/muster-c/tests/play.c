/* Whole sessions through the C API. Its argument is a path for a save. */
#include "table.h"

static float east_of(MusterView view, MusterEntity entity) {
    Body body = {.unshared = 77};
    OK(muster_get(view, body_type, &entity, &body, NULL, 1));
    CHECK(body.unshared == 77);
    return body.place[0];
}

static MusterEntity spawn_body(Member host, MusterPlayer owner) {
    MusterEntity id;
    OK(muster_spawn(host.session, owner, &(MusterComponent){body_type, &(Body){.place = {0, 0}}}, 1, &id));
    return id;
}

static const Beast rex = {
    .level = 7, .gold = -(INT64_C(1) << 40), .turn = {0, 0, 1, 0}, .mood = ASLEEP, .friend_of = 12345, .keeper = 2,
    .name = "R\xc3\xa9x", .load_count = 2, .loads = {{-300, 0.1}, {4, -1e300}}, .cells = {[99] = 65535},
};

static void check_rex(MusterView view) {
    Beast got;
    OK(muster_get_value(view, beast_type, &got));
    CHECK(got.level == 7 && got.gold == rex.gold && got.mood == ASLEEP && got.friend_of == 12345 && got.keeper == 2);
    CHECK(got.turn[0] == 0 && got.turn[2] == 1 && !strcmp(got.name, rex.name) && got.load_count == 2);
    CHECK(got.loads[0].depth == -300 && got.loads[0].weight == 0.1 && got.loads[1].weight == -1e300);
    CHECK(!memcmp(got.cells, rex.cells, sizeof rex.cells));
}

static void a_game_is_found_joined_and_started(void) {
    MusterSettings settings = {.player = "Ada", .start = MUSTER_START_READY_CHECK, .countdown = 0.5, .min_players = 2, .teams = 2};
    Member all[2] = {start(protocol, NULL, settings)};
    MusterSearch search;
    MusterListing listing;
    MusterPlayerInfo players[2];
    size_t count;
    char map[8];
    OK(muster_set_property(all[0].session, "map", "moon"));
    OK(muster_machine_create(network, &all[1].machine));
    OK(muster_search_create(protocol, all[1].machine, &search));
    for (int frame = 0; frame < 60; frame++) {
        play(all, 1, 1);
        OK(muster_search_update(search));
    }
    OK(muster_search_listings(search, &listing, 1, &count));
    CHECK(count == 1 && !strcmp(listing.name, "Ada's game") && listing.players == 1 && listing.phase == MUSTER_PHASE_LOBBY);
    OK(muster_search_property(search, listing.id, "map", map, sizeof map));
    CHECK(!strcmp(map, "moon"));
    OK(muster_search_join(search, listing.id, protocol, &(MusterSettings){.player = "Bo", .machine = all[1].machine}, &all[1].session));
    OK(muster_search_destroy(search));

    for (int i = 0; i < 2; i++) {
        play(all, 2, 60);
        CHECK(info_of(all[1]).status == MUSTER_STATUS_LIVE && info_of(all[1]).phase == MUSTER_PHASE_LOBBY);
        OK(muster_players(all[1].session, players, 2, &count));
        CHECK(count == 2 && !strcmp(players[1].name, "Bo") && players[0].team != players[1].team && players[0].is_ready == i);
        OK(muster_set_ready(all[i].session, true));
    }
    play(all, 2, 60);
    CHECK(info_of(all[1]).phase == MUSTER_PHASE_PLAYING);
    OK(muster_kick(all[0].session, players[1].id, "too loud", false));
    play(all, 2, 60);
    MusterEvent closed = event_of(all[1], MUSTER_EVENT_KIND_CLOSED);
    CHECK(closed.error == MUSTER_REFUSED && strstr(closed.text, "too loud"));
    stop(all[0]), stop(all[1]);
}

static void a_guest_predicts_talks_takes_over_and_saves(const char *path) {
    Member all[2] = {start(protocol, NULL, (MusterSettings){.player = "Ada", .migration = true})};
    all[1] = start(protocol, all, (MusterSettings){.player = "Bo", .migration = true});
    MusterSession host = all[0].session, guest = all[1].session;
    play(all, 2, 90);
    MusterPlayer bo = info_of(all[1]).player, from;
    MusterEntity body = spawn_body(all[0], bo), changed;
    MusterChange change;
    OK(muster_set_key(host, body, 42));
    OK(muster_set_value(host, beast_type, &rex));
    play(all, 2, 60);
    check_rex(muster_view(guest));
    OK(muster_next_change(guest, &changed, &change));
    CHECK(changed == body && change == MUSTER_CHANGE_APPEARED);
    CHECK(muster_next_change(guest, &changed, &change) == MUSTER_NONE);

    all[1].steps = true;
    play(all, 2, 2);
    CHECK(east_of(muster_view(guest), body) > 0 && east_of(muster_latest(host), body) == 0);
    OK(muster_send(guest, MUSTER_TO_HOST, 0, chat_type, &(Chat){"hello"}));
    play(all, 2, 60);
    CHECK(east_of(muster_latest(host), body) == 1 && east_of(muster_as_seen_by(host, bo), body) == 1);
    Chat chat;
    OK(muster_next_message(host, chat_type, &chat, &from));
    CHECK(from == bo && !strcmp(chat.text, "hello"));
    Load load;
    MusterEffect effect;
    OK(muster_next_effect(guest, load_type, &load, &effect));
    CHECK(effect.entity == body && !effect.is_withdrawn && load.depth == -2);
    CHECK(muster_next_effect(guest, load_type, &load, &effect) == MUSTER_NONE);

    OK(muster_machine_crash(all[0].machine));
    play(all + 1, 1, 450);
    event_of(all[1], MUSTER_EVENT_KIND_HOSTING);
    OK(muster_save(guest, path));
    stop(all[0]), stop(all[1]);

    Member later = start(protocol, NULL, (MusterSettings){.save = path});
    OK(muster_find(muster_rules(later.session), 42, &body));
    CHECK(east_of(muster_rules(later.session), body) == 1);
    check_rex(muster_rules(later.session));
    stop(later);
}

static void a_rollback_game_runs_the_same_rules(void) {
    MusterProtocol game = protocol_with(chat_type, true);
    Member all[2] = {start(game, NULL, (MusterSettings){.player = "Ada"})};
    all[1] = start(game, all, (MusterSettings){.player = "Bo"});
    OK(muster_protocol_destroy(game));
    play(all, 2, 90);
    MusterEntity body = spawn_body(all[0], info_of(all[1]).player);
    play(all, 2, 60);
    all[1].steps = true;
    play(all, 2, 60);
    CHECK(east_of(muster_latest(all[0].session), body) == 1 && east_of(muster_latest(all[1].session), body) == 1);
    stop(all[0]), stop(all[1]);
}

static void text_that_does_not_fit_is_cut_between_characters_and_reported(void) {
    typedef struct { char text[64]; } Roomy;
    MusterField field = {MUSTER_FIELD(Roomy, text), .kind = MUSTER_KIND_TEXT, .count = 64, .max_len = 15};
    MusterType roomy = describe("Chat", sizeof(Roomy), &field, 1);
    Member host = start(protocol, NULL, (MusterSettings){.player = "Ada"});
    Chat chat;
    OK(muster_send(host.session, MUSTER_TO_EVERYONE, 0, roomy, &(Roomy){"fourteen bytes\xc3\xa9"}));
    FAILS(muster_next_message(host.session, chat_type, &chat, NULL), MUSTER_TOO_SMALL, "Chat.text");
    CHECK(!strcmp(chat.text, "fourteen bytes"));
    OK(muster_type_destroy(roomy));
    stop(host);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    set_up();
    OK(muster_network_set_conditions(network, 0.04, 0.01, 0.05));
    a_game_is_found_joined_and_started();
    a_guest_predicts_talks_takes_over_and_saves(argv[1]);
    a_rollback_game_runs_the_same_rules();
    text_that_does_not_fit_is_cut_between_characters_and_reported();
    tear_down();
    return 0;
}
