//! The Store and the Blobs, in memory.

use async_trait::async_trait;
use bytes::Bytes;
use weir_core::Result;
use weir_engine::{Blobs, Item, Key, Order, Store, Write};

use super::faults::Process;

fn place(key: &Key) -> (String, String) {
    (key.partition.clone(), key.name.clone())
}

#[async_trait]
impl Store for Process {
    async fn get(&self, key: &Key) -> Result<Option<Item>> {
        self.repeatable("Store::get", || self.world.state().items.get(&place(key)).cloned()).await
    }

    async fn list(&self, partition: &str, order: Order, after: Option<&str>, limit: usize) -> Result<Vec<Item>> {
        let list = || {
            let state = self.world.state();
            let mut items: Vec<_> =
                state.items.iter().filter(|(key, _)| key.0 == partition).map(|(_, item)| item).collect();
            if order == Order::Descending {
                items.reverse();
            }
            let is_past =
                |name: &str| after.is_none_or(|after| name != after && (name > after) == (order == Order::Ascending));
            items.into_iter().filter(|item| is_past(&item.name)).take(limit).cloned().collect()
        };
        self.repeatable("Store::list", list).await
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<bool> {
        let commit = || {
            let items = &mut self.world.state().items;
            let holds = |write: &Write| match write {
                Write::Put { key, expected, .. } | Write::Take { key, expected } => {
                    items.get(&place(key)).map_or(0, |item| item.version) == *expected
                }
                Write::Delete(_) => true,
            };
            let all_hold = writes.iter().all(holds);
            for write in writes.iter().filter(|_| all_hold).cloned() {
                match write {
                    Write::Put { key, expected, body } => {
                        items.insert(place(&key), Item { name: key.name, version: expected + 1, body })
                    }
                    Write::Delete(key) | Write::Take { key, .. } => items.remove(&place(&key)),
                };
            }
            all_hold
        };
        self.repeatable("Store::commit", commit).await
    }
}

#[async_trait]
impl Blobs for Process {
    async fn put(&self, key: &str, bytes: Bytes) -> Result<()> {
        self.repeatable("Blobs::put", || drop(self.world.state().blobs.insert(key.into(), bytes.clone()))).await
    }

    async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        self.repeatable("Blobs::get", || self.world.state().blobs.get(key).cloned()).await
    }

    async fn delete(&self, key: &str) -> Result<()> {
        self.repeatable("Blobs::delete", || drop(self.world.state().blobs.remove(key))).await
    }

    async fn delete_all(&self, folder: &str) -> Result<()> {
        let folder = format!("{folder}/");
        self.repeatable("Blobs::delete_all", || self.world.state().blobs.retain(|key, _| !key.starts_with(&folder)))
            .await
    }
}
