//! An empty MongoDB database for one test. Such a test has `mongodb` in its name or its module's, by which `tests/run`
//! leaves it out where there is no server.

use std::sync::Once;

use mongodb::bson::{Document, RawDocumentBuf, doc};
use mongodb::error::ErrorKind;
use mongodb::{Client, Database};
use tokio::runtime::Runtime;

use super::Project;

pub struct Mongo {
    /// It ends in a setting, so more can follow after `&`.
    pub url: String,
    database: Database,
    runtime: Runtime,
}

impl Mongo {
    pub fn new() -> Self {
        static ROOT: Once = Once::new();
        let server = std::env::var("WEIR_TEST_MONGODB")
            .expect("there is no MongoDB: run this under tests/run, with mongod or micromamba on PATH");
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        ROOT.call_once(|| runtime.block_on(make_root(&server)));
        let url = format!("{server}/test_{:x}?authSource=admin", fastrand::u64(..));
        let database = runtime.block_on(Client::with_uri_str(&url)).unwrap().default_database().unwrap();
        Self { url, database, runtime }
    }

    /// A project with this pipeline, in which `mongo` is this database.
    pub fn project(&self, pipeline: &str) -> Project {
        Project::of(pipeline).env("WEIR_CONNECTION_MONGO", &self.url)
    }

    /// `mongodb::bson::doc!` makes documents.
    pub fn insert(&self, collection: &str, documents: impl IntoIterator<Item = Document>) {
        self.insert_raw(collection, documents.into_iter().map(|document| document.try_into().unwrap()));
    }

    pub fn insert_raw(&self, collection: &str, documents: impl IntoIterator<Item = RawDocumentBuf>) {
        let collection = self.database.collection::<RawDocumentBuf>(collection);
        self.runtime.block_on(async { collection.insert_many(documents).await }).unwrap();
    }

    pub fn command(&self, command: Document) -> Document {
        self.runtime.block_on(async { self.database.run_command(command).await }).unwrap()
    }
}

/// Once there is a user, as after an earlier process of tests, the server refuses.
async fn make_root(server: &str) {
    const UNAUTHORIZED: i32 = 13;
    let (password, address) = server["mongodb://root:".len()..].split_once('@').unwrap();
    let admin = Client::with_uri_str(format!("mongodb://{address}")).await.unwrap().database("admin");
    if let Err(error) = admin.run_command(doc! {"createUser": "root", "pwd": password, "roles": ["root"]}).await {
        assert!(matches!(&*error.kind, ErrorKind::Command(refusal) if refusal.code == UNAUTHORIZED), "{error}");
    }
}
