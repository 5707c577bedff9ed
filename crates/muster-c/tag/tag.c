/* Tag: the arrow keys run, and whoever has the ring is "it". Start a copy for each player. */
#define SDL_MAIN_HANDLED
#include <SDL.h>
#include <muster.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 640, HEIGHT = 480, SIZE = 24, SEATS = 8, TICK_RATE = 60 };

typedef struct { float position[2]; } Runner;
typedef struct { int8_t direction[2]; } Controls;
/* Who is it, and the tick from which they may tag. */
typedef struct { MusterPlayer player; uint64_t from; } It;

static MusterType runner_type, controls_type, it_type;
static MusterSession session;

static void fail(const char *why) {
    fprintf(stderr, "tag: %s\n", why);
    exit(1);
}

/* Whether a call gave something. A failure ends the game. */
static bool ok(MusterResult result) {
    if (result < 0) fail(muster_error());
    return result == MUSTER_OK;
}

static MusterType describe(const char *name, size_t size, const MusterField *fields, size_t count) {
    MusterType type;
    ok(muster_type_create(&(MusterTypeInfo){.name = name, .size = size, .fields = fields, .field_count = count}, &type));
    return type;
}

static MusterProtocol protocol(void) {
    MusterField runner[] = {
        {MUSTER_FIELD(Runner, position), .kind = MUSTER_KIND_F32, .count = 2, .max = WIDTH, .step = 0.125},
    };
    MusterField controls[] = {{MUSTER_FIELD(Controls, direction), .kind = MUSTER_KIND_I8, .count = 2, .min = -1, .max = 1}};
    MusterField it[] = {
        {MUSTER_FIELD(It, player), .kind = MUSTER_KIND_PLAYER},
        {MUSTER_FIELD(It, from), .kind = MUSTER_KIND_U64},
    };
    runner_type = describe("Runner", sizeof(Runner), runner, 1);
    controls_type = describe("Controls", sizeof(Controls), controls, 1);
    it_type = describe("It", sizeof(It), it, 2);

    MusterComponentInfo components[] = {{.type = runner_type}, {.type = it_type}};
    MusterProtocolInfo info = {
        .name = "tag", .tick_rate = TICK_RATE, .components = components, .component_count = 2, .input = controls_type,
    };
    MusterProtocol made;
    ok(muster_protocol_create(&info, &made));
    return made;
}

static MusterPlayer owner_of(MusterView view, MusterEntity entity) {
    MusterEntityInfo info;
    return ok(muster_entity_info(view, entity, &info)) ? info.owner : 0;
}

/* Runs everywhere: for all runners on the host, and on a guest for its own, which so moves at once. */
static void run(float dt) {
    MusterEntity ids[SEATS];
    Runner runners[SEATS];
    size_t count;
    ok(muster_simulated(session, runner_type, ids, runners, SEATS, &count));
    for (size_t i = 0; i < count; i++) {
        Controls controls;
        ok(muster_input(session, owner_of(muster_rules(session), ids[i]), controls_type, &controls));
        for (int axis = 0; axis < 2; axis++) {
            float moved = runners[i].position[axis] + controls.direction[axis] * 240 * dt;
            runners[i].position[axis] = SDL_clamp(moved, 0, (axis ? HEIGHT : WIDTH) - SIZE);
        }
    }
    ok(muster_set(session, runner_type, ids, runners, count));
}

/* Runs on the host. It looks at the world as it is, so it also serves late joiners and a new host. */
static void referee(uint64_t tick) {
    MusterPlayerInfo players[SEATS];
    MusterEntity ids[SEATS], chaser;
    Runner runners[SEATS], own;
    size_t count, owned;
    ok(muster_players(session, players, SEATS, &count));
    for (size_t i = 0; i < count; i++) {
        ok(muster_owned_by(muster_rules(session), players[i].id, ids, SEATS, &owned));
        Runner start = {{40 + 75 * (players[i].id % SEATS), HEIGHT / 2}};
        if (players[i].plays && owned == 0) ok(muster_spawn(session, players[i].id, &(MusterComponent){runner_type, &start}, 1, NULL));
    }

    It it = {0};
    ok(muster_get_value(muster_rules(session), it_type, &it));
    ok(muster_owned_by(muster_rules(session), it.player, &chaser, 1, &owned));
    if (owned == 0 && count > 0) it = (It){players[0].id, tick};
    if (owned > 0 && tick >= it.from) {
        /* A touch is judged by what the chaser had on its screen. */
        MusterView seen = muster_as_seen_by(session, it.player);
        ok(muster_query(seen, runner_type, ids, runners, SEATS, &count));
        bool is_seen = ok(muster_get(seen, runner_type, &chaser, &own, NULL, 1));
        for (size_t i = 0; is_seen && i < count; i++) {
            float *a = own.position, *b = runners[i].position;
            bool touches = SDL_fabs(a[0] - b[0]) < SIZE && SDL_fabs(a[1] - b[1]) < SIZE;
            if (ids[i] != chaser && touches) it = (It){owner_of(seen, ids[i]), tick + 2 * TICK_RATE};
        }
    }
    ok(muster_set_value(session, it_type, &it));
}

static void draw(SDL_Renderer *screen) {
    static const SDL_Color colours[] = {{90, 170, 255, 255}, {255, 140, 80, 255}, {120, 210, 120, 255}, {220, 120, 220, 255}};
    MusterView view = muster_view(session);
    MusterEntity ids[SEATS];
    Runner runners[SEATS];
    It it = {0};
    size_t count;
    ok(muster_query(view, runner_type, ids, runners, SEATS, &count));
    ok(muster_get_value(view, it_type, &it));
    SDL_SetRenderDrawColor(screen, 24, 26, 34, 255);
    SDL_RenderClear(screen);
    for (size_t i = 0; i < count; i++) {
        MusterPlayer owner = owner_of(view, ids[i]);
        SDL_Color colour = colours[owner % SDL_arraysize(colours)];
        float x = runners[i].position[0], y = runners[i].position[1];
        SDL_SetRenderDrawColor(screen, colour.r, colour.g, colour.b, 255);
        SDL_RenderFillRectF(screen, &(SDL_FRect){x, y, SIZE, SIZE});
        SDL_SetRenderDrawColor(screen, 255, 255, 255, 255);
        if (owner == it.player) SDL_RenderDrawRectF(screen, &(SDL_FRect){x - 5, y - 5, SIZE + 10, SIZE + 10});
    }
    SDL_RenderPresent(screen);
}

int main(int argc, char **argv) {
    SDL_Window *window;
    SDL_Renderer *screen;
    if (SDL_Init(SDL_INIT_VIDEO) || SDL_CreateWindowAndRenderer(WIDTH, HEIGHT, 0, &window, &screen)) fail(SDL_GetError());
    SDL_SetWindowTitle(window, "Tag");

    MusterSettings settings = {.player = argc > 1 ? argv[1] : "Runner", .max_players = SEATS, .migration = true};
    ok(muster_quick(protocol(), &settings, &session));
    for (bool quits = false; !quits;) {
        for (SDL_Event event; SDL_PollEvent(&event);) quits |= event.type == SDL_QUIT;
        const Uint8 *key = SDL_GetKeyboardState(NULL);
        Controls controls = {{key[SDL_SCANCODE_RIGHT] - key[SDL_SCANCODE_LEFT], key[SDL_SCANCODE_DOWN] - key[SDL_SCANCODE_UP]}};

        ok(muster_update(session));
        ok(muster_set_input(session, controls_type, &controls));
        for (MusterEvent event; ok(muster_next_event(session, &event));) {
            if (event.kind == MUSTER_EVENT_KIND_JOINED) printf("%s is here\n", event.text);
            if (event.kind == MUSTER_EVENT_KIND_CLOSED) fail(event.text);
        }
        fflush(stdout);
        for (MusterTick tick; ok(muster_next_tick(session, &tick));) {
            run(tick.dt);
            if (tick.is_host) referee(tick.number);
        }
        draw(screen);
        ok(muster_wait(session, 0.008));
    }
    ok(muster_session_destroy(session));
    SDL_Quit();
    return 0;
}
