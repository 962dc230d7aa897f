//! Rows as JSON lines.

use super::Batch;
use crate::json;
use crate::value::Zone;

/// One object for each row, with every column.
pub fn write_json_lines(batch: &Batch, zone: &Zone, out: &mut String) {
    let keys: Vec<_> = batch.fields.iter().map(|field| json::string(&field.name) + ":").collect();
    for row in 0..batch.len {
        out.push('{');
        for (index, (key, column)) in keys.iter().zip(&batch.columns).enumerate() {
            out.push_str(if index > 0 { "," } else { "" });
            out.push_str(key);
            column.get(row).write_json(zone, out);
        }
        out.push_str("}\n");
    }
}
