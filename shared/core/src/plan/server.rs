//! The URL of a database server, in its parts. No message quotes it, since it holds a password.

use std::fmt::{self, Display};

use percent_encoding::{percent_decode_str, utf8_percent_encode};

use super::Folder;
use crate::expr::URL_VALUE;
use crate::redact::Secret;

/// The settings that say which database is meant, and then the others whose values are no secret.
const PLACES: [&str; 4] = ["host", "port", "socket", "dbname"];
const HARMLESS: [&str; 9] = [
    "sslmode",
    "user",
    "connecttimeout",
    "applicationname",
    "tls",
    "authsource",
    "replicaset",
    "readpreference",
    "directconnection",
];

/// The settings whose value is a path, or else PEM text.
const CERTIFICATES: [&str; 6] = ["sslrootcert", "sslca", "sslcert", "sslkey", "tlscafile", "tlscertificatekeyfile"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    scheme: String,
    pub user: String,
    pub password: Option<Secret>,
    /// `host:port/database`, as it is written.
    pub place: String,
    pub settings: Vec<Setting>,
    /// Where the paths of certificates start.
    pub folder: Folder,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub name: String,
    pub value: Secret,
}

impl Setting {
    /// Clients spell one setting `ssl-mode`, `ssl_mode`, `sslMode` and `sslmode`. `name` is the last of those.
    pub fn is(&self, name: &str) -> bool {
        self.name.replace(['-', '_'], "").eq_ignore_ascii_case(name)
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

impl Server {
    /// A password is often written as it is, with its `/`, `?` or `#`, so the `@` is found first.
    pub(super) fn parse(scheme: &str, rest: &str, folder: &Folder) -> Result<Self, String> {
        let rest = rest.strip_prefix("//").ok_or_else(|| format!("expected `//` after `{scheme}:`"))?;
        let (credentials, rest) = rest.split_once('@').unwrap_or(("", rest));
        // Part of a password would be taken for the host, and so be shown in messages.
        if rest.contains('@') || credentials.split_once('?').is_some_and(|(_, after)| after.contains('=')) {
            return Err("in a user, a password or a setting, write `@` as %40 and `?` as %3F".into());
        }
        let (user, password) = credentials.split_once(':').map_or((credentials, None), |(user, it)| (user, Some(it)));
        let (place, settings) = rest.split_once('?').unwrap_or((rest, ""));
        let setting = |(name, value): (&str, &str)| Setting { name: name.into(), value: Secret::new(decoded(value)) };
        let settings = settings.split('&').filter(|it| !it.is_empty()).map(|it| it.split_once('=').map(setting));
        let this = Self {
            scheme: scheme.into(),
            user: decoded(user),
            password: password.map(|password| Secret::new(decoded(password))),
            place: place.into(),
            settings: settings.collect::<Option<_>>().ok_or("expected `name=value` after `?` and each `&`")?,
            folder: folder.clone(),
        };
        if folder.is_confined { this.confined() } else { Ok(this) }
    }

    /// Refuses what would act as the machine's own user: a socket, a file outside the folder, or a token of its cloud.
    fn confined(self) -> Result<Self, String> {
        const SOCKET: &str = "a stored pipeline reaches a database by its host and port, and not by a Unix socket";
        let has_socket = |hosts: &str| {
            hosts.contains('/') || hosts.to_lowercase().split([',', ':']).any(|host| host.ends_with(".sock"))
        };
        if has_socket(&decoded(self.place.split('/').next().unwrap_or_default())) {
            return Err(SOCKET.into());
        }
        for Setting { name, value } in &self.settings {
            // A driver may decode the name too.
            let (setting, value) = (Setting { name: decoded(name), value: value.clone() }, value.expose());
            if setting.is("socket") || (setting.is("host") && has_socket(value)) {
                return Err(SOCKET.into());
            }
            if setting.is("authmechanism") && ["MONGODB-OIDC", "MONGODB-AWS"].contains(&&*value.to_uppercase()) {
                return Err("a stored pipeline logs in with a password or a certificate, not as the server".into());
            }
            if CERTIFICATES.iter().any(|known| setting.is(known)) && value != "system" && !value.contains("-----BEGIN")
            {
                self.folder
                    .locate(value)
                    .map_err(|why| format!("`{name}`: {why}; it also takes the PEM text itself"))?;
            }
        }
        Ok(self)
    }

    /// Removes a setting, and gives its value.
    pub fn take(&mut self, name: &str) -> Option<String> {
        self.settings.extract_if(.., |setting| setting.is(name)).last().map(|setting| setting.value.expose().into())
    }

    /// With everything escaped, for a client that is stricter about that than weir is.
    pub fn url(&self) -> Secret {
        let encoded = |text: &str| utf8_percent_encode(text, URL_VALUE).to_string();
        let credentials = match (self.user.as_str(), &self.password) {
            (user, Some(password)) => format!("{}:{}@", encoded(user), encoded(password.expose())),
            ("", None) => String::new(),
            (user, None) => encoded(user) + "@",
        };
        let settings: Vec<_> =
            self.settings.iter().map(|it| format!("{}={}", it.name, encoded(it.value.expose()))).collect();
        Secret::new(format!("{}://{credentials}{}?{}", self.scheme, self.place, settings.join("&")))
    }

    pub fn database(&self) -> String {
        decoded(self.place.split_once('/').unwrap_or_default().1)
    }

    /// The same for two URLs that name a database in the same way, whoever they connect as.
    pub fn identity(&self) -> String {
        let places = self.settings.iter().filter(|setting| PLACES.iter().any(|name| setting.is(name)));
        places.fold(self.place.clone(), |text, setting| format!("{text} {}={}", setting.name, setting.value.expose()))
    }
}

/// As it may be shown. Not even the password's length is.
impl Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let after_user = match (self.user.as_str(), &self.password) {
            (_, Some(_)) => ":***@",
            ("", None) => "",
            _ => "@",
        };
        write!(f, "{}://{}{after_user}{}", self.scheme, self.user, self.place)?;
        self.settings.iter().enumerate().try_for_each(|(index, setting)| {
            let is_shown = PLACES.iter().chain(&HARMLESS).any(|name| setting.is(name));
            let (mark, value) =
                (if index == 0 { '?' } else { '&' }, if is_shown { setting.value.expose() } else { "***" });
            write!(f, "{mark}{}={value}", setting.name)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Folder, Server};

    fn shown(rest: &str) -> Result<String, String> {
        Server::parse("mysql", rest, &Folder::default()).map(|server| server.to_string())
    }

    #[test]
    fn it_is_shown_without_any_secret() {
        assert_eq!(shown("//me:p/?: w@db/x?ssl-mode=a").unwrap(), "mysql://me:***@db/x?ssl-mode=a");
        assert_eq!(shown("//me@db?password=pw&sslkey=k").unwrap(), "mysql://me@db?password=***&sslkey=***");
    }

    #[test]
    fn no_part_of_a_password_is_taken_for_the_host() {
        for rest in ["//me:p@ss@db", "//db:1/x?password=p@ss"] {
            assert!(shown(rest).unwrap_err().contains("%40"));
        }
    }
}
