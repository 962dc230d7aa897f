//! One token for all of a run's requests, in this process and in those that follow it.
//!
//! A token is stored only sealed, with a key that is made from the credentials that got it. Those are never stored
//! beside it, so whoever can read the Store learns nothing that they could use.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use weir_core::{Class, Error, Result};

use super::issuer::Issuer;
use super::{micros, now, random};
use crate::Storage;

/// How long others leave a refresh token to the one who is spending it. A server that rotates them may take a second
/// use for theft, and revoke the grant.
const LEASE: Duration = Duration::from_secs(30);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Token {
    pub text: String,
    /// Tells it from the one before, which some servers issue again.
    pub serial: [u8; 16],
    /// In microseconds since 1970.
    pub renew_at: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    token: Option<Token>,
    run: String,
    refresh_token: Option<String>,
    leased_until: u64,
}

/// A failure is kept too, so that a wrong password is not tried once for each worker.
type Held = Option<Result<Token>>;

#[derive(Default)]
pub struct Keyring {
    /// By the names of their lockers.
    held: Mutex<BTreeMap<String, Arc<Mutex<Held>>>>,
}

impl Keyring {
    async fn cell(&self, issuer: &Issuer) -> Arc<Mutex<Held>> {
        self.held.lock().await.entry(issuer.locker.name.clone()).or_default().clone()
    }

    pub(super) async fn token(&self, issuer: &Arc<Issuer>, storage: &Arc<dyn Storage>) -> Result<Token> {
        let mut held = self.cell(issuer).await.lock_owned().await;
        let spent = match &*held {
            Some(Ok(token)) if token.renew_at <= now() => Some(token.serial),
            Some(known) => return known.clone(),
            None => None,
        };
        let (issuer, storage) = (issuer.clone(), storage.clone());
        // In a task of its own, so that a rotated refresh token is stored even if the request is no longer wanted.
        let renewal = tokio::spawn(async move {
            let token = renew(&issuer, &*storage, spent).await;
            if !token.as_ref().is_err_and(|error| error.class == Class::Wait) {
                *held = Some(token.clone());
            }
            token
        });
        renewal.await.map_err(Error::fail)?
    }

    /// Takes a server's word that a token is no good. False if it has been replaced already.
    pub(super) async fn expire(&self, issuer: &Issuer, refused: &Token) -> bool {
        match &mut *self.cell(issuer).await.lock().await {
            Some(Ok(token)) if token.serial == refused.serial => {
                token.renew_at = 0;
                true
            }
            _ => false,
        }
    }

    /// Waits for the renewals under way.
    pub async fn settle(&self) {
        for cell in self.held.lock().await.values() {
            drop(cell.lock().await);
        }
    }
}

async fn renew(issuer: &Issuer, storage: &dyn Storage, spent: Option<[u8; 16]>) -> Result<Token> {
    let mut stored = loop {
        let (version, sealed) = storage.sealed(&issuer.locker).await?;
        let mut stored: Stored = sealed.and_then(|sealed| open(&issuer.key, &sealed)).unwrap_or_default();
        let is_good = |token: &Token| stored.run == issuer.run && Some(token.serial) != spent && now() < token.renew_at;
        if let Some(token) = stored.token.clone().filter(is_good) {
            issuer.learn(&token.text);
            return Ok(token);
        }
        if stored.leased_until > now() {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        }
        stored.leased_until = now() + micros(LEASE);
        if !issuer.locker.is_lasting || storage.seal(&issuer.locker, version, seal(&issuer.key, &stored)).await? {
            break stored;
        }
    };
    let (before, token) = (stored.refresh_token.clone(), issuer.ask(&mut stored.refresh_token).await);
    let stored = Stored { token: token.clone().ok(), run: issuer.run.clone(), leased_until: 0, ..stored };
    loop {
        let (version, sealed) = storage.sealed(&issuer.locker).await?;
        // Someone else has rotated the refresh token after the lease ran out, and we have no later one.
        let theirs = sealed.and_then(|sealed| open(&issuer.key, &sealed)).and_then(|it| it.refresh_token);
        let is_overtaken = theirs != before && stored.refresh_token == before;
        if is_overtaken || storage.seal(&issuer.locker, version, seal(&issuer.key, &stored)).await? {
            return token;
        }
    }
}

fn cipher(key: &[u8; 32]) -> LessSafeKey {
    LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).expect("AES-256 takes 32 bytes"))
}

fn seal(key: &[u8; 32], stored: &Stored) -> String {
    let (nonce, mut bytes) = (random().as_chunks::<NONCE_LEN>().0[0], crate::source::save(stored).into_bytes());
    let sealed = cipher(key).seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes);
    sealed.expect("a token is far smaller than AES-GCM's limit");
    hex::encode([&nonce[..], &bytes].concat())
}

fn open(key: &[u8; 32], sealed: &str) -> Option<Stored> {
    let mut bytes = hex::decode(sealed).ok()?;
    let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
    serde_json::from_slice(cipher(key).open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), rest).ok()?)
        .ok()
}
