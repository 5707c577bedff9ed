//! Writes and reads a save's bytes, and restores a world from them.
//!
//! ```text
//! save = "MUSTSAVE" version:u32 crc:u32 deflate(body)                formats 1 and 2 are not compressed
//! body = bytes(catalog) bytes(session) bytes(continuity) bytes(absent hosts) bytes(keys) bytes(parties) rows
//!                       continuity came with format 2, absent hosts with 3, keys with 4, and parties with 5
//! ```

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec_with_limit;

use super::format::{Continuity, KeyDetails, SaveHeader, SavedParties, Seating, StoredSession};
use crate::base::bits::{BitReader, BitWriter};
use crate::base::file_error::{FileError, FileProblem};
use crate::base::ids::{Generation, TickNumber};
use crate::base::listing::Properties;
use crate::schema::protocol::Registry;
use crate::schema::{CodecError, from_bytes, to_bytes};
use crate::session::auth::Sealed;
use crate::storage::catalog::Catalog;
use crate::storage::entity_table::{BlobCoding, EntityTable, write_snapshot};
use crate::storage::loader::Loader;
use crate::world::snapshot::Snapshot;
use crate::world::{HostWorld, MAX_DEPTH, VALUES, World};

const MAGIC: &[u8; 8] = b"MUSTSAVE";
const VERSION: u32 = 5;
const DEFLATE_LEVEL: u8 = 2;
/// The most that a body may inflate to. Deflate itself allows 1,032 times the file.
const MAX_BODY_BYTES: usize = u32::MAX as usize;

/// A save's entities, in the form that it got them in.
enum Contents {
    /// From a host. The body up to the entities is ready, and the rest is encoded when it is needed.
    Taken {
        head: BitWriter,
        entities: Snapshot,
        file: OnceLock<Vec<u8>>,
    },
    Read {
        file: Vec<u8>,
        body: Vec<u8>,
    },
}

impl Contents {
    fn body(&self) -> Cow<'_, [u8]> {
        match self {
            Self::Read { body, .. } => body.into(),
            Self::Taken { head, entities, .. } => {
                let mut body = head.clone();
                write_snapshot(entities, &mut body);
                body.into_bytes().into()
            }
        }
    }

    fn file(&self) -> &[u8] {
        match self {
            Self::Read { file, .. } => file,
            Self::Taken { file, .. } => file.get_or_init(|| {
                let deflated = compress_to_vec(&self.body(), DEFLATE_LEVEL);
                let crc = checksum(VERSION, &deflated).to_le_bytes();
                [MAGIC, &VERSION.to_le_bytes()[..], &crc, &deflated].concat()
            }),
        }
    }
}

/// A save that has been checked, and how to host from it.
#[derive(Clone)]
pub struct SavedWorld {
    contents: Arc<Contents>,
    /// The bit of the body at which the entities begin.
    entities_at: usize,
    catalog: Arc<Catalog>,
    session: SaveHeader,
    /// The number of its tick as the game counts.
    game_tick: TickNumber,
    continuity: Arc<Continuity>,
    absent_hosts: Option<Arc<Sealed>>,
    pub(super) keys: Arc<KeyDetails>,
    pub(super) parties: Arc<SavedParties>,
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
fn body_of(bytes: &[u8]) -> Result<(u32, Vec<u8>), FileProblem> {
    let rest = bytes.strip_prefix(MAGIC);
    let rest = rest.ok_or(FileProblem::WrongKind("save"))?;
    let cut_short = || FileProblem::Damaged("it is cut short".into());
    let (version, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
    let (crc, body) = rest.split_first_chunk().ok_or_else(cut_short)?;
    match u32::from_le_bytes(*version) {
        newer if newer > VERSION => Err(FileProblem::Newer(newer)),
        version @ 1.. if checksum(version, body) == u32::from_le_bytes(*crc) => {
            let body = match version {
                1 | 2 => Some(body.to_vec()),
                _ => decompress_to_vec_with_limit(body, MAX_BODY_BYTES).ok(),
            };
            Ok((
                version,
                body.ok_or(FileProblem::Damaged("it does not inflate".into()))?,
            ))
        }
        _ => Err(FileProblem::Damaged("its checksum does not match".into())),
    }
}

impl SavedWorld {
    /// A host's world as it is now. `tick` is the last that was run.
    pub(crate) fn of(
        (world, tick): (&World, TickNumber),
        properties: &Properties,
        StoredSession {
            seating,
            continuity,
            absent_hosts,
            keys,
            parties,
        }: StoredSession,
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
        let mut head = BitWriter::new();
        head.prefixed_bytes(&described);
        head.prefixed_bytes(&to_bytes(&session).map_err(limit)?);
        head.prefixed_bytes(&to_bytes(&continuity).map_err(limit)?);
        head.prefixed_bytes(&to_bytes(&absent_hosts).map_err(limit)?);
        head.prefixed_bytes(&to_bytes(&keys).map_err(limit)?);
        head.prefixed_bytes(&to_bytes(&parties).map_err(limit)?);
        let (entities, file) = (world.snapshot(), OnceLock::new());
        Ok(Self {
            entities_at: head.len(),
            contents: Arc::new(Contents::Taken {
                head,
                entities,
                file,
            }),
            game_tick: world.pace().game_tick(tick),
            catalog: Arc::new(catalog),
            session,
            continuity: Arc::new(continuity),
            absent_hosts: absent_hosts.map(Arc::new),
            keys: Arc::new(keys),
            parties: Arc::new(parties),
            path: None,
            skipped: Vec::new(),
            dropped_fields: Vec::new(),
        })
    }

    /// Checks a save's bytes. Errors name `path`, now and when hosting from it.
    pub fn read(bytes: &[u8], path: Option<&Path>) -> Result<Self, FileError> {
        let (version, body) = body_of(bytes).map_err(|problem| problem.at(path))?;
        let read = || {
            let bits = &mut BitReader::new(&body);
            let catalog = Arc::new(Catalog::read(&bits.prefixed_bytes()?)?);
            let session: SaveHeader = from_bytes(&bits.prefixed_bytes()?)?;
            session.check()?;
            let continuity = match version {
                1 => Continuity::default(),
                _ => from_bytes(&bits.prefixed_bytes()?)?,
            };
            let absent_hosts: Option<Sealed> = match version {
                1 | 2 => None,
                _ => from_bytes(&bits.prefixed_bytes()?)?,
            };
            let keys = match version {
                1..=3 => KeyDetails::default(),
                _ => from_bytes(&bits.prefixed_bytes()?)?,
            };
            let parties = match version {
                1..=4 => SavedParties::default(),
                _ => from_bytes(&bits.prefixed_bytes()?)?,
            };
            let (entities_at, tick) = (bits.position(), session.tick);
            let values = EntityTable::read_values(&catalog, bits);
            Ok(Self {
                contents: Arc::new(Contents::Read {
                    file: bytes.into(),
                    body,
                }),
                entities_at,
                game_tick: values.map_or(tick, |values| values.game_tick(&catalog, tick)),
                catalog,
                session,
                continuity: Arc::new(continuity),
                absent_hosts: absent_hosts.map(Arc::new),
                keys: Arc::new(keys),
                parties: Arc::new(parties),
                path: path.map(Path::to_owned),
                skipped: Vec::new(),
                dropped_fields: Vec::new(),
            })
        };
        read().map_err(|malformed| FileProblem::damaged(malformed).at(path))
    }

    /// The file's contents. For a save that a host has just taken, the first call encodes them.
    pub fn as_bytes(&self) -> &[u8] {
        self.contents.file()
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
        self.game_tick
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

    pub(super) fn absent_hosts(&self) -> Option<&Sealed> {
        self.absent_hosts.as_deref()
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

    /// The saved world, and a generation above all that its session has used.
    pub(crate) fn restore(
        &self,
        registry: Arc<Registry>,
        max_entities: usize,
    ) -> Result<(HostWorld, Generation), FileError> {
        let loader = self.load(registry, max_entities);
        let loader = loader.map_err(|problem| problem.at(self.path.as_deref()))?;
        // An heir may have played on, so a restart keeps to its host's own range as well.
        let hosts = self.session.seating.seats.iter().filter(|it| it.hosted);
        let host = hosts.flat_map(|it| &it.players).map(|it| it.id).next();
        let highest = Generation(self.session.generation).range_above(host.unwrap_or_default());
        Ok((loader.world, highest))
    }

    fn load(&self, registry: Arc<Registry>, max_entities: usize) -> Result<Loader, FileProblem> {
        let mut loader = Loader::new(&self.catalog, registry, &self.skipped)?;
        loader.dropped_fields = Some(self.dropped_fields.clone());
        let body = self.contents.body();
        let mut bits = BitReader::new(&body);
        let mut table = EntityTable::default();
        bits.skip(self.entities_at);
        (table.read(&self.catalog, BlobCoding::Bytes, &mut bits, |_, _| {}))
            .map_err(FileProblem::damaged)?;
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
