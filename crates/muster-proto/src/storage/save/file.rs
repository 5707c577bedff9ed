//! Writes and reads a save's bytes, and restores a host from them.
//!
//! ```text
//! save = "MUSTSAVE" version:u32 crc:u32 body
//! body = bytes(catalog) bytes(session) bytes(continuity) rows        format 1 has no continuity
//! ```

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::format::{Continuity, SaveHeader, Seating};
use crate::base::bits::{BitReader, BitWriter};
use crate::base::file_error::{FileError, FileProblem};
use crate::base::ids::{Generation, TickNumber};
use crate::base::listing::Properties;
use crate::base::time::Time;
use crate::replication::{ReplicationConfig, ReplicationHost};
use crate::schema::protocol::Registry;
use crate::schema::{CodecError, from_bytes, to_bytes};
use crate::storage::catalog::Catalog;
use crate::storage::entity_table::EntityTable;
use crate::storage::loader::Loader;
use crate::world::{MAX_DEPTH, VALUES, World};

const MAGIC: &[u8; 8] = b"MUSTSAVE";
const VERSION: u32 = 2;

/// A save that has been checked, and how to host from it.
#[derive(Clone)]
pub struct SavedWorld {
    bytes: Arc<[u8]>,
    /// The bit of the body at which the entities begin.
    entities_at: usize,
    catalog: Arc<Catalog>,
    session: SaveHeader,
    continuity: Arc<Continuity>,
    path: Option<PathBuf>,
    skipped: Vec<String>,
    dropped_fields: Vec<String>,
}

/// From format 2 on the checksum covers the version, so that a damaged version cannot pass for
/// another format.
fn checksum(version: u32, body: &[u8]) -> u32 {
    let mut crc = crc32fast::Hasher::new();
    if version > 1 {
        crc.update(&version.to_le_bytes());
    }
    crc.update(body);
    crc.finalize()
}

/// The version and the body of a save whose checksum is right.
fn body_of(bytes: &[u8]) -> Result<(u32, &[u8]), FileProblem> {
    let rest = bytes.strip_prefix(MAGIC);
    let rest = rest.ok_or(FileProblem::WrongKind("save"))?;
    let cut_short = || FileProblem::Damaged("it is cut short".into());
    let (version, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
    let (crc, body) = rest.split_first_chunk().ok_or_else(cut_short)?;
    match u32::from_le_bytes(*version) {
        newer if newer > VERSION => Err(FileProblem::Newer(newer)),
        version @ 1.. if checksum(version, body) == u32::from_le_bytes(*crc) => Ok((version, body)),
        _ => Err(FileProblem::Damaged("its checksum does not match".into())),
    }
}

impl SavedWorld {
    /// A host's world as it is now. `tick` is the last that was run.
    pub(crate) fn of(
        (world, tick): (&World, TickNumber),
        properties: &Properties,
        (seating, continuity): (Seating, Continuity),
    ) -> Result<Self, FileProblem> {
        let (catalog, described) = Catalog::of(&world.registry)?;
        let session = SaveHeader {
            tick,
            generation: world.highest_generation().0,
            properties: properties.clone(),
            seating,
        };
        // An heir's session state came from another host, and may be invalid. A save that will not
        // open must never replace one that does.
        session.check().map_err(FileProblem::damaged)?;
        let limit = |error: CodecError| FileProblem::Limit(error.to_string());
        let (mut body, mut table) = (BitWriter::new(), EntityTable::default());
        body.prefixed_bytes(&described);
        body.prefixed_bytes(&to_bytes(&session).map_err(limit)?);
        body.prefixed_bytes(&to_bytes(&continuity).map_err(limit)?);
        let entities_at = body.len();
        table.write(&catalog, (world, tick), table.slots_with(world), &mut body);
        let crc = checksum(VERSION, body.as_bytes()).to_le_bytes();
        let bytes = [MAGIC, &VERSION.to_le_bytes()[..], &crc, body.as_bytes()].concat();
        Ok(Self {
            bytes: bytes.into(),
            entities_at,
            catalog: Arc::new(catalog),
            session,
            continuity: Arc::new(continuity),
            path: None,
            skipped: Vec::new(),
            dropped_fields: Vec::new(),
        })
    }

    /// Checks a save's bytes. Errors name `path`, now and when hosting from it.
    pub fn read(bytes: &[u8], path: Option<&Path>) -> Result<Self, FileError> {
        let (version, body) = body_of(bytes).map_err(|problem| problem.at(path))?;
        let read = || {
            let bits = &mut BitReader::new(body);
            let catalog = Arc::new(Catalog::read(&bits.prefixed_bytes()?)?);
            let session: SaveHeader = from_bytes(&bits.prefixed_bytes()?)?;
            session.check()?;
            let continuity = match version {
                1 => Continuity::default(),
                _ => from_bytes(&bits.prefixed_bytes()?)?,
            };
            Ok(Self {
                bytes: bytes.into(),
                entities_at: bits.position(),
                catalog,
                session,
                continuity: Arc::new(continuity),
                path: path.map(Path::to_owned),
                skipped: Vec::new(),
                dropped_fields: Vec::new(),
            })
        };
        read().map_err(|malformed| FileProblem::damaged(malformed).at(path))
    }

    /// The file's contents.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The name of the game's protocol.
    pub fn game(&self) -> &str {
        &self.catalog.game
    }

    /// The last tick that was run, those of pauses included.
    pub(crate) fn tick(&self) -> TickNumber {
        self.session.tick
    }

    /// That tick's number as the game counts.
    pub fn game_tick(&self) -> TickNumber {
        let values = || {
            let mut bits = BitReader::new(body_of(&self.bytes).ok()?.1);
            bits.skip(self.entities_at);
            EntityTable::read_values(&self.catalog, &mut bits)
        };
        values().map_or(self.tick(), |values| {
            values.game_tick(&self.catalog, self.tick())
        })
    }

    /// The session's properties.
    pub fn properties(&self) -> Properties {
        self.session.properties.clone()
    }

    pub(super) fn seating(&self) -> &Seating {
        &self.session.seating
    }

    pub(super) fn continuity(&self) -> &Continuity {
        &self.continuity
    }

    /// Hosting from it will keep out only those whom the new settings and the bans do.
    pub fn forget_privacy(&mut self) {
        let it = Arc::make_mut(&mut self.continuity);
        (it.has_password, it.has_admission_rule) = (false, false);
        (it.unannounced, it.unlisted) = (false, false);
    }

    /// Hosting from it will treat every saved player as having left.
    pub fn forget_players(&mut self) {
        self.session.seating.seats.clear();
    }

    /// Hosting from it will leave out the components of this type.
    pub fn forget_component(&mut self, name: &str) {
        self.skipped.push(name.to_owned());
    }

    /// Hosting from it will drop this field, if this build's type lacks it.
    pub fn forget_field(&mut self, path: &str) {
        self.dropped_fields.push(path.to_owned());
    }

    /// A host whose world is the saved one, and has no players yet.
    pub(crate) fn restore(
        &self,
        registry: Arc<Registry>,
        config: ReplicationConfig,
        now: Time,
    ) -> Result<ReplicationHost, FileError> {
        let loader = self.load(registry, config.max_entities);
        let loader = loader.map_err(|problem| problem.at(self.path.as_deref()))?;
        let highest = Generation(self.session.generation);
        let world = &loader.world;
        Ok(ReplicationHost::restore(world, highest, config, now))
    }

    fn load(&self, registry: Arc<Registry>, max_entities: usize) -> Result<Loader, FileProblem> {
        let mut loader = Loader::new(&self.catalog, registry, &self.skipped)?;
        loader.dropped_fields = Some(self.dropped_fields.clone());
        let mut bits = BitReader::new(body_of(&self.bytes)?.1);
        let mut table = EntityTable::default();
        bits.skip(self.entities_at);
        (table.read(&self.catalog, &mut bits, |_, _| {})).map_err(FileProblem::damaged)?;
        let entities = table.entities().filter(|it| it.id != VALUES).count();
        if entities > max_entities {
            return Err(FileProblem::Limit(format!(
                "the save holds {entities} entities, over the limit of {max_entities}; raise Settings::max_entities"
            )));
        }
        loader.world.now = self.tick();
        for entity in table.entities() {
            loader.put(&self.catalog, entity.id.slot, Some(entity), self.tick());
        }
        let world = &loader.world;
        let has_valid_parent = |(id, ())| {
            world.parent(id).is_none_or(|parent| world.contains(parent))
                && world.depth(id) <= MAX_DEPTH
        };
        if !world.iter().all(has_valid_parent) {
            return Err(FileProblem::Damaged("an entity's parent is missing".into()));
        }
        loader.problems.first().cloned().map_or(Ok(loader), Err)
    }
}
