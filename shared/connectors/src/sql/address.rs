//! The parts of a database's URL. No message quotes it, since it holds a password.

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use weir_core::plan::Server;
use weir_core::{Error, Result};

pub struct Address<'a> {
    server: &'a Server,
    /// All before the `?`.
    pub base: &'a str,
    /// Those after it that nobody has taken, as they are written.
    pub settings: Vec<&'a str>,
}

impl<'a> Address<'a> {
    pub fn of(server: &'a Server) -> Self {
        let url = server.url.expose();
        // A password may have a `?` of its own.
        let host = url.find('@').unwrap_or(0);
        let (base, query) = url.split_at(url[host..].find('?').map_or(url.len(), |at| host + at));
        Self { server, base, settings: query.split(['?', '&']).filter(|setting| !setting.is_empty()).collect() }
    }

    /// Clients spell one setting `ssl-mode`, `ssl_mode`, `sslMode` and `sslmode`. `name` is the last of those.
    pub fn take(&mut self, name: &str) -> Option<String> {
        let is_it = |setting: &mut &str| name_of(setting).replace(['-', '_'], "").eq_ignore_ascii_case(name);
        let last = self.settings.extract_if(.., is_it).last()?;
        Some(decoded(last.split_once('=').unwrap_or_default().1).into())
    }

    pub fn path(&self, written: &str) -> PathBuf {
        self.server.folder.join(written)
    }
}

pub fn name_of(setting: &str) -> &str {
    setting.split('=').next().unwrap_or_default()
}

pub fn decoded(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}

/// Gives `connecting` so much time, and names `server` in its error.
pub async fn within<T>(wait: Duration, server: String, connecting: impl Future<Output = Result<T>>) -> Result<T> {
    let silent = |_| Err(Error::retry(format!("no answer within {wait:?}")));
    let connected = tokio::time::timeout(wait, connecting).await.unwrap_or_else(silent);
    connected.map_err(|error| error.at(format_args!("cannot connect to {server}")))
}
