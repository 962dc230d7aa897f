//! The settings of a `mongodb` source.

mod term;

pub use term::Term;

use super::server::Server;

#[derive(Clone, Debug)]
pub struct MongoSource {
    pub server: Server,
    pub collection: String,
    pub filter: Vec<(String, Term)>,
    /// Fields, each with 1 or -1.
    pub sort: Vec<(String, i32)>,
    pub limit: Option<u64>,
}
