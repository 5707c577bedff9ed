//! The front end in a browser, which joins games, and hosts them if it has a relay.

use std::cell::Cell;
use std::rc::Rc;

use macroquad::time::get_time;
use muster::discovery::{Directory, Filter, Listing, Search};
use muster::transport::{Iroh, IrohConfig, Time, WebTransport};
use muster::{HiddenTabTimer, Profile, Settings};
use serde_json::json;
use wasm_bindgen::JsValue;
use wasm_bindgen::prelude::wasm_bindgen;

use crate::content::Folder;
use crate::game::{Game, News, own_ship};
use crate::preferences::Storage;
use crate::rules::GAME;
use crate::window::{self, Launch, Platform};

const USUAL_NAME: &str = "Pilot";

// The object that web/page.js defines.
#[wasm_bindgen(js_namespace = page)]
extern "C" {
    fn directory() -> String;
    fn relay() -> Option<String>;
    #[wasm_bindgen(js_name = isHidden)]
    fn is_hidden() -> bool;
    /// Runs one frame of the game, as the browser does while the page is visible.
    fn frame();
    fn invitation() -> Option<String>;
    fn name() -> Option<String>;
    #[wasm_bindgen(js_name = rememberName)]
    fn remember_name(name: &str);
    fn secret() -> Vec<u8>;
    fn report(json: &str);
    fn fail(cause: &str);
}

#[wasm_bindgen(js_namespace = localStorage)]
extern "C" {
    #[wasm_bindgen(js_name = getItem, catch)]
    fn get_item(key: &str) -> Result<Option<String>, JsValue>;
    #[wasm_bindgen(js_name = setItem, catch)]
    fn set_item(key: &str, value: &str) -> Result<(), JsValue>;
    #[wasm_bindgen(js_name = removeItem, catch)]
    fn remove_item(key: &str) -> Result<(), JsValue>;
}

/// The settings, in the browser's storage for this site.
struct LocalStorage;

const SETTINGS: &str = "space-combat.settings";

fn refused(_: JsValue) -> String {
    "the browser refuses to store anything".to_owned()
}

impl Storage for LocalStorage {
    fn place(&self) -> String {
        "this browser's storage".to_owned()
    }

    fn read(&self) -> Result<Option<String>, String> {
        // A browser that refuses has none stored, and says so at the first change.
        Ok(get_item(SETTINGS).unwrap_or_default())
    }

    fn write(&self, text: &str) -> Result<(), String> {
        set_item(SETTINGS, text).map_err(refused)
    }

    fn set_aside(&self) -> Result<String, String> {
        let place = format!("{SETTINGS}.old");
        set_item(&place, &self.read()?.unwrap_or_default()).map_err(refused)?;
        remove_item(SETTINGS).map(|()| place).map_err(refused)
    }
}

/// Opens the game on the page's canvas, and returns while the browser runs its frames.
pub fn main() {
    macroquad::Window::from_config(window::configuration(true), async {
        std::panic::set_hook(Box::new(|panic| fail(&panic.to_string())));
        if let Err(error) = play().await {
            fail(&error.to_string());
        }
    });
}

async fn play() -> Result<(), Box<dyn std::error::Error>> {
    let secret = secret()
        .try_into()
        .map_err(|_| "this tab's key is damaged: open a new tab")?;
    // A wrong URL is reported before the menu opens.
    drop(
        relay()
            .map(|url| Iroh::bind(IrohConfig::new(url)))
            .transpose()?,
    );
    let is_hosting = Rc::<Cell<bool>>::default();
    let mut page = Page {
        is_hosting: is_hosting.clone(),
        profile: Profile::new(name().unwrap_or_else(|| USUAL_NAME.into()), secret),
        search: None,
        reported_at: 0.0,
    };
    // A guest's hidden tab is a pause, but everyone waits for a host's.
    let _timer = HiddenTabTimer::start(move || is_hosting.get().then(frame).unwrap_or_default())?;
    let folder = Folder::built_in();
    let join = |target| Game::join(folder.clone(), target, page.settings());
    let game = invitation().map(join).transpose()?;
    Ok(window::run(Launch {
        folder,
        game,
        autopilot: false,
        platform: Box::new(page),
    })
    .await?)
}

struct Page {
    profile: Profile,
    search: Option<Search>,
    is_hosting: Rc<Cell<bool>>,
    reported_at: f64,
}

impl Platform for Page {
    fn remembered_name(&mut self) -> Result<String, String> {
        Ok(self.profile.name().to_owned())
    }

    fn sign_in(&mut self, name: &str) -> Result<(), String> {
        remember_name(name);
        self.profile = Profile::new(name, self.profile.secret());
        Ok(())
    }

    fn storage(&mut self) -> Option<Box<dyn Storage>> {
        Some(Box::new(LocalStorage))
    }

    fn settings(&mut self) -> Settings {
        self.search = None;
        let settings = Settings::new()
            .profile(&self.profile)
            .transport(WebTransport::new());
        let settings = match relay().map(|url| Iroh::bind(IrohConfig::new(url))) {
            Some(Ok(iroh)) => settings.extra_transport(iroh).migration(true),
            _ => settings,
        };
        // An invite needs no directory, and `listings` shows what is wrong with its URL.
        Directory::new(&directory())
            .into_iter()
            .fold(settings, Settings::discovery)
    }

    fn listings(&mut self) -> (Vec<Listing>, Option<String>) {
        let search = match &mut self.search {
            Some(search) => search,
            none => match Directory::new(&directory()) {
                Ok(source) => none.insert(Search::new(Filter::new().game(GAME)).source(source)),
                Err(error) => return (Vec::new(), Some(error.to_string())),
            },
        };
        let problem = search.update_at(Time::at(std::time::Duration::from_secs_f64(get_time())));
        let has_relay = relay().is_some();
        let takes_browsers = |game: &&Listing| {
            let mut schemes = game.addresses.iter().filter_map(|it| it.scheme());
            schemes.any(|it| it == "webtransport" || it == "iroh" && has_relay)
        };
        let listings = search.listings().iter().filter(takes_browsers).cloned();
        (
            listings.collect(),
            problem.err().map(|error| error.to_string()),
        )
    }

    fn can_host(&self) -> bool {
        relay().is_some()
    }

    fn can_quit(&self) -> bool {
        false
    }

    fn is_hidden(&self) -> bool {
        is_hidden()
    }

    fn leaving(&mut self, _: &Game) {
        self.is_hosting.set(false);
    }

    fn hear(&mut self, news: &News) {
        report(&json!(news).to_string());
    }

    /// Once a second, tells the page where the host says that the player's ship is.
    fn watch(&mut self, game: &Game) {
        let session = game.session();
        self.is_hosting.set(session.is_host());
        if get_time() - self.reported_at >= 1.0
            && let Some(player) = session.player()
            && let Some(ship) = own_ship(&session.latest(), player)
        {
            self.reported_at = get_time();
            let (position, speed) = (ship.body.position.to_array(), ship.body.velocity.length());
            report(
                &json!({ "event": "ship", "player": player.number(), "position": position, "speed": speed })
                    .to_string(),
            );
        }
    }
}
