use super::Column;
use crate::value::Value;

/// The same bytes for keys that are equal. `None` if a part is NULL, which equals nothing.
#[inline]
pub fn write_key(columns: &[Column], row: usize, key: &mut Vec<u8>) -> Option<()> {
    key.clear();
    for column in columns {
        let mut put = |bytes: &[u8]| {
            key.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
            key.extend_from_slice(bytes);
        };
        match column.get(row) {
            Value::Null => return None,
            Value::Bool(value) => put(&[value.into()]),
            Value::Int(value) | Value::Time(value) | Value::Timestamp(value) => put(&value.to_le_bytes()),
            Value::Date(days) => put(&days.to_le_bytes()),
            // Adding zero makes -0 the same as 0.
            Value::Float(value) => put(&(value + 0.0).to_le_bytes()),
            Value::Numeric(value) => put(&value.trimmed().to_bytes()),
            Value::Interval(value) => put(&value.length().to_le_bytes()),
            Value::Text(text) => put(text.as_bytes()),
            Value::Json(text) => put(crate::json::canonical(text).as_bytes()),
            Value::Blob(bytes) => put(bytes),
        }
    }
    Some(())
}
