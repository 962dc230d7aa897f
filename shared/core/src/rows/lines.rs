//! Rows as lines of text.

use super::{Batch, Field};
use crate::json;
use crate::value::{Fault, Zone};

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

pub fn write_csv_header(fields: &[Field], delimiter: char, out: &mut String) {
    for (index, field) in fields.iter().enumerate() {
        write_cell(&field.name, delimiter, out);
        out.push(if index + 1 < fields.len() { delimiter } else { '\n' });
    }
}

/// NULL is an empty cell, and empty text is `""`.
pub fn write_csv(batch: &Batch, delimiter: char, zone: &Zone, out: &mut String) -> Result<(), Fault> {
    let mut text = String::new();
    for row in 0..batch.len {
        for (index, column) in batch.columns.iter().enumerate() {
            let value = column.get(row);
            if !value.is_null() {
                text.clear();
                value.write_text(zone, &mut text)?;
                write_cell(&text, delimiter, out);
            }
            out.push(if index + 1 < batch.columns.len() { delimiter } else { '\n' });
        }
    }
    Ok(())
}

fn write_cell(text: &str, delimiter: char, out: &mut String) {
    if text.is_empty() || text.contains([delimiter, '"', '\n', '\r']) {
        out.extend(["\"", &text.replace('"', "\"\""), "\""]);
    } else {
        out.push_str(text);
    }
}
