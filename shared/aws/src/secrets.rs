//! Secrets and connections, in Secrets Manager as `PREFIX/SPACE/VAULT/NAME`.

use std::time::Duration;

use aws_config::SdkConfig;
use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::error::ProvideErrorMetadata;
use aws_sdk_secretsmanager::primitives::Blob;
use aws_sdk_secretsmanager::types::{Filter, FilterNameStringType};
use tokio::sync::Mutex;
use tokio::time::Instant;
use weir_core::redact::Secret;
use weir_core::space::{Space, parse_name};
use weir_core::{Error, Result};
use weir_engine::Vault;

use crate::error::{classify, unless};
use crate::stack::setting;

const SERVICE: &str = "Secrets Manager";
const MISSING: &str = "ResourceNotFoundException";

/// The longest name of a secret.
const ID_BYTES: usize = 512;

/// A secret's text cannot be empty, so this binary value stands for that.
const EMPTY: &[u8] = &[0];

/// The least. A secret that is deleted without one holds its name for a time that nobody is told.
const RECOVERY_DAYS: i64 = 7;

/// A new admin token takes so long to replace the old.
const ADMIN_TOKEN_AGE: Duration = Duration::from_secs(5 * 60);

pub struct Secrets {
    client: Client,
    pub prefix: String,
    admin_token: Mutex<Option<(Instant, Option<Secret>)>>,
}

/// A secret's name is ASCII. No name of weir's has a `=`.
fn encode(name: &str) -> String {
    if name.is_ascii() { name.into() } else { format!("={}", hex::encode(name)) }
}

/// `None` for what weir would not read, such as a secret of a space within this one.
fn decode(rest: &str) -> Option<String> {
    let name = match rest.strip_prefix('=') {
        Some(digits) => String::from_utf8(hex::decode(digits).ok()?).ok()?,
        None => rest.into(),
    };
    parse_name(&name).ok().filter(|name| encode(name) == rest)
}

impl Secrets {
    pub fn new(config: &SdkConfig, prefix: String) -> Self {
        Self { client: Client::new(config), prefix, admin_token: Mutex::default() }
    }

    fn folder(&self, space: &Space, vault: Vault) -> String {
        format!("{}/{space}/{}/", self.prefix, vault.name())
    }

    /// A slash in the name would reach into another space.
    fn id(&self, space: &Space, vault: Vault, name: &str) -> Option<String> {
        Some(self.folder(space, vault) + &encode(name)).filter(|id| !name.contains('/') && id.len() <= ID_BYTES)
    }

    pub async fn get(&self, space: &Space, vault: Vault, name: &str) -> Result<Option<Secret>> {
        if let Some(id) = self.id(space, vault, name) { self.read(&id).await } else { Ok(None) }
    }

    pub async fn admin_token(&self) -> Result<Option<Secret>> {
        let mut known = self.admin_token.lock().await;
        if let Some((_, token)) = known.as_ref().filter(|(read_at, _)| read_at.elapsed() < ADMIN_TOKEN_AGE) {
            return Ok(token.clone());
        }
        let token = self.read(&setting::<String>("WEIR_ADMIN_SECRET")?).await?.filter(|it| !it.expose().is_empty());
        *known = Some((Instant::now(), token.clone()));
        Ok(token)
    }

    async fn read(&self, id: &str) -> Result<Option<Secret>> {
        match self.client.get_secret_value().secret_id(id).send().await {
            Ok(secret) if secret.secret_binary().is_some_and(|it| it.as_ref() == EMPTY) => Ok(Some(Secret::new(""))),
            Ok(secret) => Ok(secret.secret_string.map(Secret::new)),
            // The second is for one that has been deleted, and can still be restored.
            Err(error) if matches!(error.code(), Some(MISSING | "InvalidRequestException")) => Ok(None),
            Err(error) => Err(classify(SERVICE, &error)),
        }
    }

    pub async fn names(&self, space: &Space, vault: Vault) -> Result<Vec<String>> {
        let (folder, mut names) = (self.folder(space, vault), Vec::new());
        let within = Filter::builder().key(FilterNameStringType::Name).values(&folder).build();
        let mut pages = self.client.list_secrets().filters(within).max_results(100).into_paginator().send();
        while let Some(page) = pages.try_next().await.map_err(|error| classify(SERVICE, &error))? {
            names.extend(page.secret_list().iter().filter_map(|it| decode(it.name()?.strip_prefix(&folder)?)));
        }
        names.sort();
        Ok(names)
    }

    /// `None` deletes it. Gives whether it was there.
    pub async fn set(&self, space: &Space, vault: Vault, name: &str, value: Option<&str>) -> Result<bool> {
        let Some(id) = self.id(space, vault, name) else {
            let too_long = || Error::fail("the space and the name are together too long for a secret").at(SERVICE);
            return if value.is_some() { Err(too_long()) } else { Ok(false) };
        };
        let found = unless(SERVICE, MISSING, self.client.describe_secret().secret_id(&id).send().await)?;
        let is_deleted = found.map(|secret| secret.deleted_date.is_some());
        match (value, is_deleted) {
            (Some(value), None) => self.create(&id, value).await?,
            (Some(value), Some(false)) => self.replace(&id, value).await?,
            (Some(value), Some(true)) => {
                self.client.restore_secret().secret_id(&id).send().await.map_err(|it| classify(SERVICE, &it))?;
                self.replace(&id, value).await?;
            }
            (None, Some(false)) => {
                let delete = self.client.delete_secret().secret_id(&id).recovery_window_in_days(RECOVERY_DAYS);
                unless(SERVICE, "InvalidRequestException", delete.send().await)?;
            }
            (None, _) => {}
        }
        Ok(is_deleted == Some(false))
    }

    async fn create(&self, id: &str, value: &str) -> Result<()> {
        let (text, binary) = stored_as(value);
        let create = self.client.create_secret().name(id).set_secret_string(text).set_secret_binary(binary);
        match unless(SERVICE, "ResourceExistsException", create.send().await)? {
            Some(_) => Ok(()),
            None => self.replace(id, value).await,
        }
    }

    async fn replace(&self, id: &str, value: &str) -> Result<()> {
        let (text, binary) = stored_as(value);
        let put = self.client.put_secret_value().secret_id(id).set_secret_string(text).set_secret_binary(binary);
        put.send().await.map(drop).map_err(|error| classify(SERVICE, &error))
    }
}

fn stored_as(value: &str) -> (Option<String>, Option<Blob>) {
    if value.is_empty() { (None, Some(Blob::new(EMPTY))) } else { (Some(value.into()), None) }
}
