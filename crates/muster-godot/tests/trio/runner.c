/* The C program of play.py. */
#include <muster.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SEATS = 16 };

typedef struct { float position[2]; } Runner;
typedef struct { float right; bool right_pressed; } Input;
typedef struct { char value[32]; } Chat;

static MusterType runner_type, input_type, chat_type;
static MusterSession session;

static bool ok(MusterResult result) {
    if (result < 0) fprintf(stderr, "%s\n", muster_error()), exit(1);
    return result == MUSTER_OK;
}

static MusterProtocol protocol(void) {
    MusterField runner[] = {{MUSTER_FIELD(Runner, position), .kind = MUSTER_KIND_F32, .count = 2, .max = 100000, .step = 0.5}};
    MusterField input[] = {
        {MUSTER_FIELD(Input, right), .kind = MUSTER_KIND_F32, .max = 1, .step = 1.0 / 63},
        {MUSTER_FIELD(Input, right_pressed), .kind = MUSTER_KIND_BOOL, .press = true},
    };
    MusterField chat[] = {{MUSTER_FIELD(Chat, value), .kind = MUSTER_KIND_TEXT, .count = 32, .max_len = SIZE_MAX}};
    MusterProtocol made;
    ok(muster_type_create(&(MusterTypeInfo){"Runner", sizeof(Runner), runner, 1, NULL}, &runner_type));
    ok(muster_type_create(&(MusterTypeInfo){"Input", sizeof(Input), input, 2, NULL}, &input_type));
    ok(muster_type_create(&(MusterTypeInfo){"Chat", sizeof(Chat), chat, 1, NULL}, &chat_type));
    MusterProtocolInfo info = {
        .name = "trio", .tick_rate = 60, .input = input_type,
        .components = &(MusterComponentInfo){.type = runner_type}, .component_count = 1,
        .messages = &(MusterMessageInfo){.type = chat_type}, .message_count = 1,
    };
    ok(muster_protocol_create(&info, &made));
    return made;
}

/* Goes through the players' runners: in a tick to move them, and otherwise to print them. */
static void visit(const MusterTick *tick) {
    MusterView view = tick ? muster_rules(session) : muster_view(session);
    MusterPlayerInfo players[SEATS];
    size_t count, owned;
    ok(muster_players(session, players, SEATS, &count));
    for (MusterPlayerInfo *player = players; player < players + count; player++) {
        MusterEntity id;
        Runner runner = {{0, 0}};
        Input input;
        ok(muster_owned_by(view, player->id, &id, 1, &owned));
        if (owned == 0) {
            if (tick && tick->is_host && player->plays) ok(muster_spawn(session, player->id, &(MusterComponent){runner_type, &runner}, 1, NULL));
            continue;
        }
        ok(muster_get(view, runner_type, &id, &runner, NULL, 1));
        if (!tick) {
            printf("%s %f\n", player->name, runner.position[0]);
            continue;
        }
        ok(muster_input(session, player->id, input_type, &input));
        runner.position[0] += input.right;
        ok(muster_set(session, runner_type, &id, &runner, 1));
    }
}

int main(int argc, char **argv) {
    MusterSettings settings = {.player = "C", .migration = true, .bind = "127.0.0.1:0"};
    ok(argc > 1 ? muster_join(protocol(), argv[1], &settings, &session) : muster_host(protocol(), &settings, &session));
    for (unsigned frame = 0;; frame++) {
        MusterSessionInfo info;
        char invite[512];
        ok(muster_update(session));
        ok(muster_set_input(session, input_type, &(Input){.right = 1}));
        for (Chat chat; ok(muster_next_message(session, chat_type, &chat, NULL));) printf("heard %s\n", chat.value);
        for (MusterTick tick; ok(muster_next_tick(session, &tick));) visit(&tick);
        ok(muster_session_info(session, &info));
        if (info.status == MUSTER_STATUS_CLOSED) return 1;
        if (frame % 15 == 0 && info.player) {
            ok(muster_send(session, MUSTER_TO_EVERYONE, 0, chat_type, &(Chat){"C"}));
            printf("role %s\n", info.is_host ? "host" : info.is_heir ? "heir" : "guest");
            if (ok(muster_invite(session, invite, sizeof invite))) printf("invite %s\n", invite);
            visit(NULL);
        }
        fflush(stdout);
        usleep(16000);
    }
}
