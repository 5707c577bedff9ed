//! What a scenario resolves to, in words.

use std::fmt;

use super::{Content, Ship, Shot};

/// Displays a summary of loaded content, for whoever wrote it.
#[derive(Clone, Copy, Debug)]
pub struct Report<'a>(pub &'a Content);

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Content {
            scenario,
            fingerprint,
            weapons,
            files,
            ..
        } = self.0;
        let limit = |limit, unit| match limit {
            0 => "none".to_owned(),
            _ => format!("{limit} {unit}"),
        };
        writeln!(f, "{} ({})", scenario.title, scenario.mode.title())?;
        writeln!(f, "  score limit  {}", limit(scenario.score_limit, "kills"))?;
        writeln!(f, "  time limit   {}", limit(scenario.time_limit, "s"))?;
        writeln!(f, "  respawn      after {} s", scenario.respawn_delay)?;
        writeln!(
            f,
            "  arena        radius {} m, {} spawn points, {} stations, {} rocks",
            scenario.radius,
            scenario.spawns.len(),
            scenario.stations.len(),
            scenario.rocks.len()
        )?;
        writeln!(f, "  fingerprint  {fingerprint}\nShips")?;
        for (_, ship) in self.0.ships() {
            self.ship(f, ship)?;
        }
        writeln!(f, "Weapons")?;
        for weapon in weapons {
            let shot = match weapon.shot {
                Shot::Bullet { .. } => "bullet",
                Shot::Beam { .. } => "beam",
                Shot::Missile { .. } => "missile",
            };
            writeln!(
                f,
                "  {}: {shot}, {} damage every {} s, {} rounds, range {:.0} m",
                weapon.title,
                weapon.damage,
                weapon.rest,
                weapon.ammunition,
                weapon.shot.range()
            )?;
        }
        writeln!(f, "Files that it uses")?;
        files
            .iter()
            .skip(1)
            .try_for_each(|file| writeln!(f, "  {file}"))
    }
}

impl Report<'_> {
    fn ship(self, f: &mut fmt::Formatter<'_>, ship: &Ship) -> fmt::Result {
        writeln!(
            f,
            "  {}: hull {}, shield {}, {} m/s, {} thrusters, {} triangles",
            ship.title,
            ship.hull,
            ship.shield,
            ship.top_speed,
            ship.thrusters.len(),
            ship.mesh.faces.len()
        )?;
        for group in 0..ship.groups() {
            let guns = ship.guns.iter().filter(|gun| gun.group == group);
            let titles: Vec<&str> = guns
                .filter_map(|gun| Some(&*self.0.weapon(gun.weapon)?.title))
                .collect();
            writeln!(f, "    group {}: {}", group + 1, titles.join(", "))?;
        }
        Ok(())
    }
}
