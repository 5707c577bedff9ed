//! Reads a `MusterSession`'s properties as Muster's settings and types.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use godot::classes::Engine;
use godot::prelude::*;
use muster::{Profile, Protocol, Settings, Start};

use super::{MusterSession, StartRule};
use crate::classes::shared::specs_in;
use crate::schema::{Catalog, Problem, Sources};

pub fn project(method: &str, argument: &GString) -> String {
    let settings = Engine::singleton().get_singleton("ProjectSettings");
    settings
        .map(|mut it| it.call(method, &[argument.to_variant()]).to_string())
        .unwrap_or_default()
}

impl MusterSession {
    pub(super) fn root(&self) -> Option<Gd<Node>> {
        self.spawn_root
            .clone()
            .filter(Gd::is_instance_valid)
            .or_else(|| self.base().get_parent())
    }

    fn game_name(&self) -> String {
        match self.game_name.is_empty() {
            true => project("get_setting", &"application/config/name".into()),
            false => self.game_name.to_string(),
        }
    }

    /// The session is not bound while this instantiates scenes, whose scripts may use it.
    pub(super) fn catalog(this: &Gd<Self>) -> Result<(Catalog, Gd<Node>), Problem> {
        let (sources, root) = (this.bind().sources(), this.bind().root());
        let root = root.filter(|it| it.is_inside_tree() && this.is_inside_tree());
        let root = root.ok_or("the session and its `spawn_root` must be in the tree")?;
        let catalog = Catalog::new(sources, &root)?;
        match &this.bind().player_scene {
            Some(scene) if !catalog.spawnable.iter().any(|it| it.0 == *scene) => Err(format!(
                "the `player_scene`, {}, needs a MusterShared below its root",
                scene.get_path()
            )),
            _ => Ok((catalog, root)),
        }
    }

    /// Text that changes when the properties that make the catalog do.
    pub(super) fn summary(&self) -> String {
        let Sources {
            protocol,
            scenes,
            actions,
            input_values,
            messages,
            ..
        } = self.sources();
        format!("{protocol:?} {scenes:?} {actions} {input_values} {messages}")
    }

    fn sources(&self) -> Sources {
        let tick_rate = Engine::singleton().get_physics_ticks_per_second() as u32;
        let mut protocol = Protocol::new(self.game_name())
            .tick_rate(tick_rate)
            .version(self.version);
        if self.send_rate != 0 {
            protocol = protocol.send_rate(self.send_rate);
        }
        if self.oldest_version != 0 {
            protocol = protocol.accepts(self.oldest_version..);
        }
        Sources {
            protocol,
            scenes: self
                .scenes
                .iter_shared()
                .chain([self.player_scene.clone()])
                .flatten()
                .collect(),
            actions: self.actions.clone(),
            input_values: self.input_values.clone(),
            messages: self.messages.clone(),
            carries_rpc: self.carries_rpc,
            shared_in: specs_in,
        }
    }

    pub(super) fn settings(&self) -> Result<Settings, Problem> {
        let name = Some(self.player_name.to_string()).filter(|it| !it.trim().is_empty());
        let mut settings = match (self.dedicated, self.keeps_profile, name) {
            (true, ..) => Settings::new(),
            (_, false, name) => Settings::new().player(name.unwrap_or("Player".into())),
            (_, true, name) => {
                let folder = project("globalize_path", &"user://muster".into());
                Settings::new().profile(
                    &Profile::sign_in_at(folder, name.as_deref()).map_err(|it| it.to_string())?,
                )
            }
        };
        settings = match self.bind_address.to_string().trim() {
            "" => settings.port(self.port),
            ip => {
                let ip: IpAddr = ip
                    .parse()
                    .map_err(|_| format!("`bind_address` is {ip:?}, which is no IP address"))?;
                settings.bind(SocketAddr::new(ip, self.port))
            }
        };
        if !self.session_name.is_empty() {
            settings = settings.name(self.session_name.to_string());
        }
        let countdown = Duration::try_from_secs_f64(self.countdown)
            .or(Err("`countdown` must be zero or more seconds"))?;
        settings = match self.start_rule {
            StartRule::AtOnce => settings,
            StartRule::Host => settings.lobby(Start::Host),
            StartRule::Anyone => settings.lobby(Start::Anyone),
            StartRule::ReadyCheck => settings.lobby(Start::ReadyCheck {
                countdown,
                min_players: self.min_players.into(),
            }),
        };
        let max_rewind = Duration::try_from_secs_f64(self.max_rewind)
            .or(Err("`max_rewind` must be zero or more seconds"))?;
        Ok(settings
            .max_rewind(max_rewind)
            .password(self.password.to_string())
            .max_players(self.max_players.into())
            .teams(self.teams)
            .late_join(self.late_join)
            .migration(self.migration))
    }
}
