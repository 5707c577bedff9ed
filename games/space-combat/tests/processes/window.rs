//! The window under Xvfb, driven by real key and mouse events. Screenshots of every screen go to
//! `target/tmp/screenshots`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use crate::process::{Account, Process, within};

// Places on the 1280 by 720 canvas.
const SIGN_IN: (u32, u32) = (270, 474);
const HOST_A_GAME: (u32, u32) = (228, 395);
const FIRST_GAME: (u32, u32) = (1130, 173);
const THIRD_SCENARIO: (u32, u32) = (440, 476);
const FEWER_BOTS: (u32, u32) = (938, 274);
const HIGHER_SCORE_LIMIT: (u32, u32) = (1088, 332);
const OPEN_THE_LOBBY: (u32, u32) = (929, 584);
const FIRST_SHIP: (u32, u32) = (685, 587);
const READY: (u32, u32) = (1085, 663);
const MIDDLE: (u32, u32) = (640, 360);
const REMATCH: (u32, u32) = (748, 670);

/// An X server of its own, so that each player has a keyboard and a pointer.
struct Display {
    server: Child,
    name: String,
}

impl Display {
    fn new() -> Self {
        let arguments = [
            "-displayfd",
            "1",
            "-nolisten",
            "tcp",
            "-noreset",
            "-screen",
            "0",
            "1280x720x24",
        ];
        let mut server = Command::new("Xvfb")
            .args(arguments)
            .stderr(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let number = BufReader::new(server.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        Self {
            server,
            name: format!(":{number}"),
        }
    }

    fn run(&self, program: &str, arguments: &[&str]) {
        assert!(
            Command::new(program)
                .args(arguments)
                .env("DISPLAY", &self.name)
                .status()
                .unwrap()
                .success()
        );
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        let _ = Command::new("sh")
            .args(["-c", &format!("kill {}", self.server.id())])
            .status();
        let _ = self.server.wait();
    }
}

struct Player {
    game: Process,
    display: Display,
}

impl Player {
    fn sign_in(account: &Account, name: &str) -> Self {
        let display = Display::new();
        let mut command =
            account.command("menu --log-json --plain --fps 6 --content tests/fixtures");
        command
            .env("USER", "you")
            .env("DISPLAY", &display.name)
            .env("LP_NUM_THREADS", "1");
        let player = Self {
            game: Process::start(name, command),
            display,
        };
        player.send("search --sync --onlyvisible --name ^Space.Combat$ mousemove 640 360 sleep 3");
        player.send("key --repeat 8 --delay 400 BackSpace");
        player.send(&format!("type {name}"));
        player.photograph("sign-in");
        player.click(SIGN_IN);
        player
    }

    /// Sends events with xdotool, and leaves the game a few frames to take them in.
    fn send(&self, script: &str) {
        self.display
            .run("xdotool", &script.split(' ').collect::<Vec<_>>());
        sleep(Duration::from_millis(800));
    }

    fn click(&self, (x, y): (u32, u32)) {
        self.send(&format!("mousemove {x} {y} click 1"));
    }

    fn photograph(&self, screen: &str) {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("screenshots");
        std::fs::create_dir_all(&folder).unwrap();
        self.display.run(
            "import",
            &[
                "-window",
                "root",
                folder.join(format!("{screen}.png")).to_str().unwrap(),
            ],
        );
    }

    fn join_the_listed_game(&self) {
        self.send("sleep 2");
        self.photograph("games");
        self.click(FIRST_GAME);
        self.photograph("loading");
        self.game.expect_about("joined", &self.game.name);
    }
}

#[test]
#[ignore = "needs Xvfb, xdotool and ImageMagick"]
fn two_windows_play_from_sign_in_to_the_rankings_and_a_third_joins_late() {
    let account = Account::new();
    let ada = Player::sign_in(&account, "Ada");
    ada.click(HOST_A_GAME);
    ada.click(THIRD_SCENARIO);
    [FEWER_BOTS; 4]
        .into_iter()
        .chain([HIGHER_SCORE_LIMIT; 2])
        .for_each(|place| ada.click(place));
    ada.photograph("hosting");
    ada.click(OPEN_THE_LOBBY);
    ada.game.address();

    let mut bo = Player::sign_in(&account, "Bo");
    bo.join_the_listed_game();
    bo.send("sleep 3 type Ready?");
    bo.send("key Return");
    assert_eq!(ada.game.expect_about("chat", "Bo")["text"], "Ready?");
    for player in [&ada, &bo] {
        player.click(FIRST_SHIP);
        player.photograph("lobby");
        player.click(READY);
        player.send(&format!("mousemove {} {}", MIDDLE.0, MIDDLE.1));
    }
    bo.game.expect_about("spawned", "Bo");

    // The guest scores with the mouse.
    bo.send("sleep 1 key n");
    bo.photograph("match");
    bo.send("mousedown 1");
    let kill = ada.game.expect("kill");
    bo.send("mouseup 1");
    ada.photograph("watching");
    assert_eq!(
        (&kill["killer"], &kill["victim"]),
        (&"Bo".into(), &"Ada".into())
    );

    let cy = Player::sign_in(&account, "Cy");
    cy.join_the_listed_game();
    cy.game.expect("started");
    cy.game.expect_about("spawned", "Cy");
    cy.send("sleep 1 keydown Tab");
    cy.photograph("scoreboard");
    cy.send("keyup Tab key Escape");
    cy.photograph("menu");

    // And then wins with the keyboard.
    bo.send("keydown space");
    for player in [&ada, &bo, &cy] {
        player.game.expect("ended");
    }
    bo.send("keyup space");
    bo.photograph("rankings");
    bo.game.signal("TERM");
    assert_eq!(
        bo.game.summary()["scores"],
        serde_json::json!({ "Ada": 0, "Bo": 2, "Cy": 0 })
    );
    ada.game.expect_about("left", "Bo");

    ada.click(REMATCH);
    cy.send("key Escape");
    [&ada, &cy]
        .into_iter()
        .for_each(|player| player.click(READY));
    cy.game.wait("the rematch", within(30), |it| {
        it.events("started").get(1).cloned()
    });
}
