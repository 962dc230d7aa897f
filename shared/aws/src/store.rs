use std::collections::HashMap;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::error::{BuildError, ProvideErrorMetadata};
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{AttributeValue, Delete, Put, TransactWriteItem};
use weir_core::{Error, Result};
use weir_engine::{Item, Key, Order, Store, Write};

use crate::error::classify;

const SERVICE: &str = "DynamoDB";

type Attributes = HashMap<String, AttributeValue>;

/// A table with the text keys `pk` and `sk`. Every read is a consistent one.
pub struct DynamoStore {
    client: Client,
    table: String,
}

impl DynamoStore {
    pub fn new(config: &SdkConfig, table: &str) -> Self {
        Self { client: Client::new(config), table: table.into() }
    }

    fn action(&self, write: Write) -> Result<TransactWriteItem, BuildError> {
        let action = TransactWriteItem::builder();
        Ok(match write {
            Write::Delete(key) => {
                action.delete(Delete::builder().table_name(&self.table).set_key(Some(attributes(&key))).build()?)
            }
            Write::Take { key, expected } => {
                let delete = Delete::builder().table_name(&self.table).set_key(Some(attributes(&key)));
                let delete = delete.condition_expression("version = :expected");
                action.delete(delete.expression_attribute_values(":expected", number(expected)).build()?)
            }
            Write::Put { key, expected, body } => {
                let put = Put::builder().table_name(&self.table).set_item(Some(attributes(&key)));
                let put = put.item("version", number(expected + 1)).item("body", AttributeValue::S(body));
                let put = match expected {
                    0 => put.condition_expression("attribute_not_exists(pk)"),
                    _ => put
                        .condition_expression("version = :expected")
                        .expression_attribute_values(":expected", number(expected)),
                };
                action.put(put.build()?)
            }
        }
        .build())
    }

    /// Half the price of a transaction with one write.
    async fn put(&self, put: Put) -> Result<bool> {
        let request = self.client.put_item().table_name(put.table_name).set_item(Some(put.item));
        let request = request
            .set_condition_expression(put.condition_expression)
            .set_expression_attribute_values(put.expression_attribute_values);
        match request.send().await {
            Ok(_) => Ok(true),
            Err(error)
                if matches!(error.code(), Some("ConditionalCheckFailedException" | "TransactionConflictException")) =>
            {
                Ok(false)
            }
            Err(error) => Err(classify(SERVICE, &error)),
        }
    }
}

fn number(number: u64) -> AttributeValue {
    AttributeValue::N(number.to_string())
}

fn attributes(key: &Key) -> Attributes {
    [("pk", &key.partition), ("sk", &key.name)]
        .map(|(name, text)| (name.into(), AttributeValue::S(text.clone())))
        .into()
}

fn item(attributes: &Attributes) -> Result<Item> {
    let text = |name| attributes.get(name)?.as_s().ok().cloned();
    let version = || attributes.get("version")?.as_n().ok()?.parse().ok();
    let item = || Some(Item { name: text("sk")?, version: version()?, body: text("body")? });
    item().ok_or_else(|| Error::fail("the table has an item that weir did not write").at(SERVICE))
}

#[async_trait]
impl Store for DynamoStore {
    async fn get(&self, key: &Key) -> Result<Option<Item>> {
        let request =
            self.client.get_item().table_name(&self.table).set_key(Some(attributes(key))).consistent_read(true);
        request.send().await.map_err(|error| classify(SERVICE, &error))?.item().map(item).transpose()
    }

    async fn list(&self, partition: &str, order: Order, after: Option<&str>, limit: usize) -> Result<Vec<Item>> {
        let mut start = after.map(|name| attributes(&Key { partition: partition.into(), name: name.into() }));
        let mut items = Vec::new();
        // A page ends at 1 MB, so only the lack of a last key says that there is no more.
        while items.len() < limit {
            let query =
                self.client.query().table_name(&self.table).consistent_read(true).key_condition_expression("pk = :pk");
            let query = query.expression_attribute_values(":pk", AttributeValue::S(partition.into()));
            let query = query.scan_index_forward(order == Order::Ascending).set_exclusive_start_key(start);
            let page = query
                .limit((limit - items.len()).min(1000) as i32)
                .send()
                .await
                .map_err(|error| classify(SERVICE, &error))?;
            items.extend(page.items().iter().map(item).collect::<Result<Vec<_>>>()?);
            start = page.last_evaluated_key;
            if start.is_none() {
                break;
            }
        }
        Ok(items)
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<bool> {
        let actions =
            writes.into_iter().map(|write| self.action(write)).collect::<Result<Vec<_>, _>>().map_err(Error::fail)?;
        if let [TransactWriteItem { put: Some(put), .. }] = &actions[..] {
            return self.put(put.clone()).await;
        }
        let Err(error) = self.client.transact_write_items().set_transact_items(Some(actions)).send().await else {
            return Ok(true);
        };
        let Some(TransactWriteItemsError::TransactionCanceledException(canceled)) = error.as_service_error() else {
            return Err(classify(SERVICE, &error));
        };
        let has = |codes: &[&str]| {
            canceled.cancellation_reasons().iter().any(|reason| codes.contains(&reason.code().unwrap_or_default()))
        };
        if has(&["ConditionalCheckFailed", "TransactionConflict"]) {
            return Ok(false);
        }
        let error = classify(SERVICE, &error);
        Err(if has(&["ThrottlingError", "ProvisionedThroughputExceeded"]) { Error::retry(error) } else { error })
    }
}
