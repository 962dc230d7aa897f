//! From a URL to a database that has answered.

use std::io::Write;
use std::path::PathBuf;

use mongodb::bson::doc;
use mongodb::event::EventHandler;
use mongodb::event::sdam::SdamEvent;
use mongodb::options::{ClientOptions, ConnectionString, Tls};
use mongodb::{Client, Database};
use tempfile::NamedTempFile;
use tokio::sync::mpsc;
use weir_core::limits::CONNECT_WAIT;
use weir_core::plan::{Folder, Server};
use weir_core::{Error, Result};

use super::detached;
use super::error::classed;
use crate::reach;

pub async fn connect(server: &Server) -> Result<Database> {
    open(server).await.map_err(|error| error.at(format_args!("cannot connect to {server}")))
}

/// The driver would go on trying until its time is up, also after every server has refused.
async fn open(server: &Server) -> Result<Database> {
    if let Some(setting) = server.settings.iter().find(|setting| is_unknown(&setting.name)) {
        return Err(Error::fail(format!("`{}` is no setting that weir's client of MongoDB has", setting.name)));
    }
    let mut options = ClientOptions::parse(server.url().expose()).await.map_err(classed)?;
    options.server_selection_timeout.get_or_insert(CONNECT_WAIT);
    options.app_name.get_or_insert("weir".into());
    let (notify, mut outages) = mpsc::channel(1);
    options.sdam_event_handler = Some(EventHandler::callback(move |event| {
        if let Some(error) = outage(&event) {
            let _ = notify.try_send(error);
        }
    }));
    let _until_they_are_read = locate_certificates(&mut options, &server.folder)?;
    let database = Client::with_options(options).map_err(classed)?.database(&server.database());
    let answer = detached(async move {
        let ping = database.run_command(doc! {"ping": 1});
        let ping = match database.selection_criteria() {
            Some(preference) => ping.selection_criteria(preference.clone()),
            None => ping,
        };
        ping.await.map_err(classed).map(|_| database)
    });
    tokio::select! {
        answer = answer => answer,
        Some(error) = outages.recv() => Err(error),
    }
}

/// Of a whole URL, the driver gives only the byte at which such a setting starts. Parsing connects to nothing.
fn is_unknown(setting: &str) -> bool {
    let parsed = ConnectionString::parse(format!("mongodb://localhost/?{setting}=1"));
    parsed.is_err_and(|error| classed(error).message.starts_with("Unsupported option"))
}

/// The error of one server, once each has one. It is named, since a replica set gives its members their names.
fn outage(event: &SdamEvent) -> Option<Error> {
    let SdamEvent::TopologyDescriptionChanged(change) = event else { return None };
    let servers = change.new_description.servers();
    if servers.is_empty() && !change.previous_description.servers().is_empty() {
        return Some(Error::fail("no server belongs to the replica set that `replicaSet` names"));
    }
    let errors = servers.iter().map(|(address, server)| Some((address.to_string(), server.error()?.clone())));
    let (address, error) = errors.collect::<Option<Vec<_>>>()?.into_iter().min_by(|a, b| a.0.cmp(&b.0))?;
    Some(classed(error).at(address))
}

/// A setting is a path from `folder` or, as a function has no files, PEM text. The driver reads only files.
fn locate_certificates(options: &mut ClientOptions, folder: &Folder) -> Result<Vec<NamedTempFile>> {
    let Some(Tls::Enabled(tls)) = &mut options.tls else { return Ok(Vec::new()) };
    let mut made = Vec::new();
    for path in [&mut tls.ca_file_path, &mut tls.cert_key_file_path].into_iter().flatten() {
        if let Some(text) = path.to_str().filter(|text| text.contains("-----BEGIN")) {
            let file = NamedTempFile::new().and_then(|mut file| file.write_all(text.as_bytes()).map(|()| file));
            let file = file.map_err(|error| Error::fail(error).at("cannot keep a certificate in a temporary file"))?;
            *path = PathBuf::from(file.path());
            made.push(file);
        } else {
            let local = folder.locate_certificate(&path).map_err(Error::fail)?;
            let unreadable = |error| Error::fail(format!("cannot read {}: {error}", local.path.display()));
            *path = reach(&local).map_err(unreadable)?;
            std::fs::File::open(&path).map_err(unreadable)?;
        }
    }
    Ok(made)
}
