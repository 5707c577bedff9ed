//! A server's rooms by name and by place, and the order in which their frames fall due.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::{Index, IndexMut};

use super::slot::{RoomId, Slot};
use crate::RoomName;
use crate::transport::Time;

pub(super) struct RoomTable<R> {
    places: Vec<Option<Slot<R>>>,
    free: Vec<RoomId>,
    by_name: BTreeMap<RoomName, RoomId>,
    /// An entry whose time is not its room's `due` is out of date.
    timers: BinaryHeap<Reverse<(Time, RoomId)>>,
}

impl<R> RoomTable<R> {
    pub fn new() -> Self {
        Self {
            places: Vec::new(),
            free: Vec::new(),
            by_name: BTreeMap::new(),
            timers: BinaryHeap::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    pub fn named(&self, name: &RoomName) -> Option<RoomId> {
        self.by_name.get(name).copied()
    }

    pub fn get(&self, id: RoomId) -> Option<&Slot<R>> {
        self.places[id.0].as_ref()
    }

    /// In the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = (RoomId, &Slot<R>)> {
        self.by_name.values().map(|&id| (id, &self[id]))
    }

    pub fn ids(&self) -> Vec<RoomId> {
        self.by_name.values().copied().collect()
    }

    pub fn insert(&mut self, slot: Slot<R>) -> RoomId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.places.push(None);
            RoomId(self.places.len() - 1)
        });
        self.by_name.insert(slot.name.clone(), id);
        self.places[id.0] = Some(slot);
        id
    }

    /// The place stays empty until it is [released](Self::release), since a thread may still have the room.
    pub fn remove(&mut self, id: RoomId) {
        if let Some(slot) = self.places[id.0].take() {
            self.by_name.remove(&slot.name);
        }
    }

    pub fn release(&mut self, id: RoomId) {
        self.free.push(id);
    }

    /// Has a room's next frame come no later than `at`.
    #[inline]
    pub fn wake(&mut self, id: RoomId, at: Time) {
        if self[id].due.is_none_or(|due| at < due) {
            self[id].due = Some(at);
            self.timers.push(Reverse((at, id)));
        }
    }

    /// No frame is due before this.
    pub fn next_due(&self) -> Option<Time> {
        self.timers.peek().map(|it| it.0.0)
    }

    /// A room whose frame is due. It then has none due until it is woken again.
    pub fn pop_due(&mut self, now: Time) -> Option<RoomId> {
        while self.next_due()? <= now {
            let Reverse((at, id)) = self.timers.pop()?;
            if (self.places[id.0].as_mut())
                .is_some_and(|it| it.due.take_if(|due| *due == at).is_some())
            {
                return Some(id);
            }
        }
        None
    }
}

impl<R> Index<RoomId> for RoomTable<R> {
    type Output = Slot<R>;

    fn index(&self, id: RoomId) -> &Slot<R> {
        self.get(id)
            .expect("a room's id is forgotten with the room")
    }
}

impl<R> IndexMut<RoomId> for RoomTable<R> {
    fn index_mut(&mut self, id: RoomId) -> &mut Slot<R> {
        (self.places[id.0].as_mut()).expect("a room's id is forgotten with the room")
    }
}
