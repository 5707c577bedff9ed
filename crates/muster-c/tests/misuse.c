/* Wrong arguments get a code and a message, and leave everything working. */
#include <math.h>

#include "table.h"

static void refuses_field(MusterField field, const char *words) {
    MusterType type;
    field.name = "x";
    CHECK(muster_type_create(&(MusterTypeInfo){.name = "T", .size = 16, .fields = &field, .field_count = 1}, &type) < 0);
    CHECK(strstr(muster_error(), "`T.x`") && strstr(muster_error(), words));
}

static void types_and_protocols(void) {
    MusterType type;
    MusterProtocol made;
    refuses_field((MusterField){.offset = 0}, "needs a `kind`");
    refuses_field((MusterField){.kind = 99}, "none of its constants");
    refuses_field((MusterField){.kind = MUSTER_KIND_F64, .offset = 9}, "does not lie within");
    refuses_field((MusterField){.kind = MUSTER_KIND_U8, .offset = SIZE_MAX}, "does not lie within");
    refuses_field((MusterField){.kind = MUSTER_KIND_U32, .count = SIZE_MAX / 2}, "does not lie within");
    refuses_field((MusterField){.kind = MUSTER_KIND_U8, .count = 4, .is_list = true, .length_offset = 13}, "does not lie within");
    refuses_field((MusterField){.kind = MUSTER_KIND_U8, .count = 4, .is_list = true}, "among its items");
    refuses_field((MusterField){.kind = MUSTER_KIND_TEXT}, "needs a `count`");
    refuses_field((MusterField){.kind = MUSTER_KIND_STRUCT}, "the type is zero");
    refuses_field((MusterField){.kind = MUSTER_KIND_ENUM, .enum_name = "E", .variant_count = 2}, "`variants` is NULL");
    refuses_field((MusterField){.kind = MUSTER_KIND_F32, .max = NAN, .step = 1}, "must be finite");
    refuses_field((MusterField){.kind = MUSTER_KIND_F32, .count = 4, .bits = 99}, "from 4 to 20");
    refuses_field((MusterField){.kind = MUSTER_KIND_I8, .max = 200}, "does not fit");
    FAILS(muster_type_create(NULL, &type), MUSTER_BAD_ARGUMENT, "`info` is NULL");
    FAILS(muster_type_create(&(MusterTypeInfo){.name = "\xff", .size = 1}, &type), MUSTER_BAD_ARGUMENT, "not UTF-8");
    FAILS(muster_type_create(&(MusterTypeInfo){.name = "T"}, &type), MUSTER_BAD_TYPE, "needs a `size`");
    FAILS(muster_protocol_create(&(MusterProtocolInfo){.name = "a", .tick_rate = 999}, &made), MUSTER_BAD_TYPE, "999");
    FAILS(muster_protocol_create(&(MusterProtocolInfo){.name = "a", .input = chat_type}, &made), MUSTER_BAD_TYPE, "cannot be input");
    FAILS(muster_protocol_create(&(MusterProtocolInfo){.name = "a", .message_count = 1}, &made), MUSTER_BAD_ARGUMENT, "`messages` is NULL");
    MusterProtocolInfo placeless = {.name = "a", .interest_type = load_type, .interest_field = "depth"};
    FAILS(muster_protocol_create(&placeless, &made), MUSTER_BAD_TYPE, "Load.depth");
}

static void settings(void) {
    MusterSession session;
    FAILS(muster_host(protocol, NULL, &session), MUSTER_BAD_ARGUMENT, "`settings` is NULL");
    FAILS(muster_host(protocol, &(MusterSettings){.bind = "here"}, &session), MUSTER_BAD_ARGUMENT, "\"here\"");
    FAILS(muster_host(protocol, &(MusterSettings){.start = 9}, &session), MUSTER_BAD_ARGUMENT, "`start` is 9");
    FAILS(muster_host(protocol, &(MusterSettings){.save = "no such.save"}, &session), MUSTER_FILE_FAILED, "no such.save");
    FAILS(muster_join(protocol, "", &(MusterSettings){.player = "Bo"}, &session), MUSTER_BAD_ARGUMENT, "nothing to join");
    FAILS(muster_network_advance(network, NAN), MUSTER_BAD_ARGUMENT, "NaN");
    FAILS(muster_network_advance(network, 1e300), MUSTER_BAD_ARGUMENT, "a year");
    FAILS(muster_network_set_conditions(network, 0, 0, 2), MUSTER_BAD_ARGUMENT, "`loss`");
}

static void calls(void) {
    Member all[2] = {start(protocol, NULL, (MusterSettings){.player = "Ada"})};
    all[1] = start(protocol, all, (MusterSettings){.player = "Bo"});
    MusterSession host = all[0].session, guest = all[1].session;
    MusterView view = muster_rules(host);
    MusterEntity ids[3] = {999}, listed;
    Body bodies[3] = {{.place = {1, 1}}, {.place = {2, 2}}, {.place = {300, 3}}}, read[3];
    Beast beast = {.level = 1, .turn = {0, 0, 0, 1}, .load_count = 4};
    bool has[3];
    size_t count;
    char text[4];
    play(all, 2, 30);
    for (int i = 1; i < 3; i++) OK(muster_spawn(host, 0, &(MusterComponent){body_type, bodies}, 1, &ids[i]));

    FAILS(muster_set(host, body_type, ids, bodies, 3), MUSTER_WORLD_REFUSED, "item 0");
    CHECK(muster_get(view, body_type, ids, read, has, 3) == MUSTER_NONE);
    CHECK(!has[0] && has[1] && read[1].place[0] == 2 && read[2].place[0] == 100);
    FAILS(muster_query(view, body_type, &listed, read, 1, &count), MUSTER_TOO_SMALL, "there are 2");
    CHECK(count == 2 && listed == ids[1] && read[1].place[0] == 2);
    FAILS(muster_query(view, body_type, NULL, NULL, 0, &count), MUSTER_TOO_SMALL, "there are 2");
    FAILS(muster_query(view, body_type, ids, read, SIZE_MAX, &count), MUSTER_BAD_ARGUMENT, "no array can have");
    FAILS(muster_query(view, body_type, ids, read, 3, NULL), MUSTER_BAD_ARGUMENT, "`count` is NULL");
    FAILS(muster_set(host, body_type, NULL, bodies, 1), MUSTER_BAD_ARGUMENT, "`entities` is NULL");
    FAILS(muster_set(host, body_type, ids, NULL, 1), MUSTER_BAD_ARGUMENT, "`values` is NULL");
    FAILS(muster_set(host, chat_type, ids + 1, &(Chat){""}, 1), MUSTER_BAD_TYPE, "Chat");
    FAILS(muster_set_value(host, beast_type, &beast), MUSTER_BAD_ARGUMENT, "`Beast.loads` has a length of 4");
    beast.load_count = 0;
    memset(beast.name, 'x', sizeof beast.name);
    FAILS(muster_set_value(host, beast_type, &beast), MUSTER_BAD_ARGUMENT, "`Beast.name` does not end in NUL");
    FAILS(muster_send(host, MUSTER_TO_HOST, 0, chat_type, &(Chat){"\xc3"}), MUSTER_BAD_ARGUMENT, "not UTF-8");
    FAILS(muster_send(host, MUSTER_TO_TEAM, 256, chat_type, &(Chat){""}), MUSTER_BAD_ARGUMENT, "256");
    FAILS(muster_send(host, 77, 0, chat_type, &(Chat){""}), MUSTER_BAD_ARGUMENT, "`to` is 77");
    FAILS(muster_send(host, MUSTER_TO_HOST, 0, body_type, bodies), MUSTER_BAD_TYPE, "Body");
    FAILS(muster_set_input(guest, body_type, bodies), MUSTER_BAD_TYPE, "not the protocol's input");
    FAILS(muster_input(host, 1, body_type, read), MUSTER_BAD_TYPE, "not the protocol's input");
    FAILS(muster_set(guest, body_type, ids + 1, bodies, 1), MUSTER_NOT_ALLOWED, "only in a tick");
    FAILS(muster_set_owner(guest, ids[1], 1), MUSTER_NOT_ALLOWED, "only the host");
    FAILS(muster_set_owner(host, ids[1], 99), MUSTER_WORLD_REFUSED, "99");
    FAILS(muster_set_predicted(host, ids[1], NAN), MUSTER_WORLD_REFUSED, "above zero");
    FAILS(muster_invite(host, text, sizeof text), MUSTER_TOO_SMALL, "`capacity` is 4");
    CHECK(strlen(text) == 3);
    FAILS(muster_next_event(host, NULL), MUSTER_BAD_ARGUMENT, "`out` is NULL");
    FAILS(muster_wait(host, -1), MUSTER_BAD_ARGUMENT, "-1");

    play(all, 2, 30);
    CHECK(strstr(event_of(all[0], MUSTER_EVENT_KIND_WARNING).text, "`Body.place` cannot hold 300"));
    OK(muster_query(muster_view(guest), body_type, ids, read, 3, &count));
    CHECK(count == 2);

    stop(all[0]), stop(all[1]);
    FAILS(muster_update(host), MUSTER_BAD_HANDLE, "has been destroyed");
    FAILS(muster_session_destroy(host), MUSTER_BAD_HANDLE, "has been destroyed");
    FAILS(muster_get_value(view, body_type, read), MUSTER_BAD_HANDLE, "has been destroyed");
    FAILS(muster_update((MusterSession){0}), MUSTER_BAD_HANDLE, "is zero");
    FAILS(muster_update((MusterSession){protocol.id}), MUSTER_BAD_HANDLE, "never was one");
}

int main(void) {
    set_up();
    types_and_protocols();
    settings();
    calls();
    tear_down();
    return 0;
}
