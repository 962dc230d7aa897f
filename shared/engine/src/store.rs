use async_trait::async_trait;
use weir_core::Result;

/// Small items with versions. It knows nothing of runs.
///
/// Every read sees every commit that has returned, and a commit that has returned survives a power cut.
#[async_trait]
pub trait Store: Send + Sync {
    async fn get(&self, key: &Key) -> Result<Option<Item>>;

    /// The first `limit` items of a partition whose names come after `after`, in the order of their bytes.
    async fn list(&self, partition: &str, order: Order, after: Option<&str>, limit: usize) -> Result<Vec<Item>>;

    /// Makes all of up to 100 writes, each to another key. False, with nothing written, if a condition fails.
    /// A commit whose reply was lost can also come back false, so a caller reads again before it concludes.
    async fn commit(&self, writes: Vec<Write>) -> Result<bool>;

    /// As [`Self::commit`], but a loss of power may undo it, unless a `commit` has followed.
    async fn commit_lightly(&self, writes: Vec<Write>) -> Result<bool> {
        self.commit(writes).await
    }
}

/// Every item of a partition, in the order of their names.
pub(crate) async fn list_all(store: &dyn Store, partition: &str) -> Result<Vec<Item>> {
    let mut all: Vec<Item> = Vec::new();
    while let after = all.last().map(|item| item.name.as_str())
        && let items = store.list(partition, Order::Ascending, after, 100).await?
        && !items.is_empty()
    {
        all.extend(items);
    }
    Ok(all)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    pub partition: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub name: String,
    /// 1 for a new item, and one more for each write.
    pub version: u64,
    pub body: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Ascending,
    Descending,
}

#[derive(Clone, Debug)]
pub enum Write {
    /// Only if the item is at the version `expected`, where 0 means that it does not exist.
    Put {
        key: Key,
        expected: u64,
        body: String,
    },
    Delete(Key),
    /// Deletes the item only if it is at the version `expected`.
    Take {
        key: Key,
        expected: u64,
    },
}
