/* A small game on a simulated network, for the tests in this folder. */
#include <muster.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CHECK(holds) ((holds) ? (void)0 : failed(__FILE__, __LINE__, #holds))
#define OK(call) CHECK((call) == MUSTER_OK)
/* The call fails with this code, and its message has these words. */
#define FAILS(call, code, words) (CHECK((call) == (code)), CHECK(strstr(muster_error(), words)))

static void failed(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: %s does not hold. The last error: %s\n", file, line, what, muster_error());
    exit(1);
}

typedef struct { float place[2]; int unshared; } Body;
typedef struct { bool step; } Stick;
typedef struct { char text[16]; } Chat;
typedef struct { int16_t depth; double weight; } Load;
typedef enum { CALM, ANGRY, ASLEEP } Mood;
/* One of each kind of field. */
typedef struct {
    uint8_t level;
    int64_t gold;
    float turn[4];
    Mood mood;
    MusterEntity friend_of;
    MusterPlayer keeper;
    char name[8];
    uint32_t load_count;
    Load loads[3];
    uint16_t cells[100];
} Beast;

static MusterType body_type, stick_type, chat_type, load_type, beast_type;
static MusterProtocol protocol;
static MusterNetwork network;

static MusterType describe(const char *name, size_t size, const MusterField *fields, size_t count) {
    MusterType type;
    OK(muster_type_create(&(MusterTypeInfo){.name = name, .size = size, .fields = fields, .field_count = count}, &type));
    return type;
}

static MusterProtocol protocol_with(MusterType chat, bool rollback) {
    MusterComponentInfo components[] = {{.type = body_type}, {.type = beast_type}};
    MusterProtocolInfo info = {
        .name = "zoo", .components = components, .component_count = 2, .input = stick_type, .rollback = rollback,
        .messages = &(MusterMessageInfo){.type = chat}, .message_count = 1, .effects = &load_type, .effect_count = 1,
    };
    MusterProtocol made;
    OK(muster_protocol_create(&info, &made));
    return made;
}

static void set_up(void) {
    static const char *const moods[] = {"Calm", "Angry", "Asleep"};
    MusterField body[] = {{MUSTER_FIELD(Body, place), .kind = MUSTER_KIND_F32, .count = 2, .min = -100, .max = 100, .step = 0.25}};
    MusterField stick[] = {{MUSTER_FIELD(Stick, step), .kind = MUSTER_KIND_BOOL, .press = true}};
    MusterField chat[] = {{MUSTER_FIELD(Chat, text), .kind = MUSTER_KIND_TEXT, .count = 16}};
    MusterField load[] = {{MUSTER_FIELD(Load, depth), .kind = MUSTER_KIND_I16}, {MUSTER_FIELD(Load, weight), .kind = MUSTER_KIND_F64}};
    body_type = describe("Body", sizeof(Body), body, 1);
    stick_type = describe("Stick", sizeof(Stick), stick, 1);
    chat_type = describe("Chat", sizeof(Chat), chat, 1);
    load_type = describe("Load", sizeof(Load), load, 2);
    MusterField beast[] = {
        {MUSTER_FIELD(Beast, level), .kind = MUSTER_KIND_U8, .min = 1, .max = 9},
        {MUSTER_FIELD(Beast, gold), .kind = MUSTER_KIND_I64},
        {MUSTER_FIELD(Beast, turn), .kind = MUSTER_KIND_F32, .count = 4, .bits = 10},
        {MUSTER_FIELD(Beast, mood), .kind = MUSTER_KIND_ENUM, .enum_name = "Mood", .variants = moods, .variant_count = 3},
        {MUSTER_FIELD(Beast, friend_of), .kind = MUSTER_KIND_ENTITY},
        {MUSTER_FIELD(Beast, keeper), .kind = MUSTER_KIND_PLAYER},
        {MUSTER_FIELD(Beast, name), .kind = MUSTER_KIND_TEXT, .count = 8},
        {MUSTER_FIELD(Beast, loads), .kind = MUSTER_KIND_STRUCT, .type = load_type, .count = 3, .is_list = true,
         .length_offset = offsetof(Beast, load_count)},
        {MUSTER_FIELD(Beast, cells), .kind = MUSTER_KIND_U16, .count = 100},
    };
    beast_type = describe("Beast", sizeof(Beast), beast, COUNT(beast));
    protocol = protocol_with(chat_type, false);
    OK(muster_network_create(1, &network));
}

static void tear_down(void) {
    MusterType types[] = {body_type, stick_type, chat_type, load_type, beast_type};
    for (size_t i = 0; i < COUNT(types); i++) OK(muster_type_destroy(types[i]));
    OK(muster_protocol_destroy(protocol));
    OK(muster_network_destroy(network));
}

typedef struct {
    MusterMachine machine;
    MusterSession session;
    /* Whether it presses in its next frame. */
    bool steps;
} Member;

/* Hosts if there is no `host`. */
static Member start(MusterProtocol game, const Member *host, MusterSettings settings) {
    Member member = {.steps = false};
    char address[64];
    OK(muster_machine_create(network, &member.machine));
    settings.machine = member.machine;
    if (host) OK(muster_machine_address(host->machine, address, sizeof address));
    OK(host ? muster_join(game, address, &settings, &member.session) : muster_host(game, &settings, &member.session));
    return member;
}

static void stop(Member member) {
    OK(muster_session_destroy(member.session));
    OK(muster_machine_destroy(member.machine));
}

static inline MusterSessionInfo info_of(Member member) {
    MusterSessionInfo info;
    OK(muster_session_info(member.session, &info));
    return info;
}

/* Each press moves the player's body one to the east, with an effect. */
static void rules(MusterSession session) {
    MusterEntity ids[8];
    Body bodies[8];
    size_t count;
    OK(muster_simulated(session, body_type, ids, bodies, COUNT(ids), &count));
    for (size_t i = 0; i < count; i++) {
        MusterEntityInfo entity;
        Stick stick;
        OK(muster_entity_info(muster_rules(session), ids[i], &entity));
        OK(muster_input(session, entity.owner, stick_type, &stick));
        bodies[i].place[0] += stick.step;
        if (stick.step) OK(muster_raise(session, ids[i], load_type, &(Load){-2, 0.5}));
    }
    OK(muster_set(session, body_type, ids, bodies, count));
}

static void play(Member *members, size_t count, int frames) {
    while (frames--) {
        OK(muster_network_advance(network, 0.034));
        for (Member *it = members; it < members + count; it++) {
            OK(muster_update(it->session));
            OK(muster_set_input(it->session, stick_type, &(Stick){it->steps}));
            it->steps = false;
            while (muster_next_tick(it->session, NULL) == MUSTER_OK) rules(it->session);
        }
    }
}

/* Reads events up to the first of this kind. */
static MusterEvent event_of(Member member, MusterEventKind kind) {
    MusterEvent event;
    do OK(muster_next_event(member.session, &event));
    while (event.kind != kind);
    return event;
}
