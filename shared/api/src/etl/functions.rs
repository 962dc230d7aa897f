//! The functions of a task's expressions.

use serde_json::{Value, json};
use weir_core::expr::functions::{self, Function};

use super::envelope::Data;
use crate::access::Reader;

pub async fn list(_: Reader) -> Data<Vec<Value>> {
    Data(functions::of_tasks().map(described).collect())
}

fn described(function: &Function) -> Value {
    let forms: Vec<_> = function.types().map(|(params, result)| json!({"Input": params, "Output": result})).collect();
    json!({"Name": function.name, "Overloading": forms})
}
