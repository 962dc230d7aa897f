//! Where everything is kept. But for the store's own id, every key starts with its space.

use jiff::Timestamp;
use weir_core::space::Space;

use crate::{Key, Ticket};

pub fn store_id() -> Key {
    Key { partition: "weir".into(), name: "store".into() }
}

pub fn pipeline(space: &Space, name: &str) -> Key {
    Key { partition: format!("{space}#pipelines"), name: name.into() }
}

pub fn shelf(space: &Space, kind: &str) -> String {
    format!("{space}#{kind}")
}

pub fn runs(space: &Space) -> String {
    format!("{space}#runs")
}

pub fn run(space: &Space, run: &str) -> Key {
    Key { partition: runs(space), name: run.into() }
}

/// The segments of a run that are kept for its held-back sinks.
pub fn held(ticket: &Ticket) -> String {
    format!("{}#held#{}", ticket.space, ticket.run)
}

pub fn held_segment(ticket: &Ticket, index: u64) -> Key {
    Key { partition: held(ticket), name: format!("{index:020}") }
}

/// The folder of all of a run's blobs.
pub fn staged(ticket: &Ticket) -> String {
    format!("staged/{}/{}", ticket.space, ticket.run)
}

pub fn definition(ticket: &Ticket) -> String {
    format!("{}/definition", staged(ticket))
}

/// A key that no other attempt at the same work will choose.
pub fn fresh_blob(ticket: &Ticket, kind: &str) -> String {
    format!("{}/{:016x}.{kind}", staged(ticket), random())
}

/// From the system: a generator seeded by the clock could start alike in two functions that have just booted.
fn random() -> u64 {
    getrandom::u64().expect("the system has random numbers")
}

/// A ULID, so that ids sort by the time at which they were made.
pub fn new_id(now: Timestamp) -> String {
    const DIGITS: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
    let bits = (now.as_millisecond() as u128) << 80 | u128::from(random()) << 16 | u128::from(random() as u16);
    (0..26).rev().map(|place| char::from(DIGITS[(bits >> (place * 5)) as usize % 32])).collect()
}
