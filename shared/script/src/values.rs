//! Values, from columns to JavaScript and back. `values.js` has those that are objects.

use rquickjs::convert::{Coerced, List};
use rquickjs::{BigInt, Ctx, Error, Function, IntoJs, Object, Result, TypedArray, Value as Js};
use weir_core::expr::Constant;
use weir_core::json;
use weir_core::value::{Decimal, EXACT_IN_FLOAT, Fault, Type, Value, Zone, cast};

use crate::sandbox::{hidden, install};

pub fn furnish(ctx: &Ctx<'_>) -> Result<()> {
    let host = Object::new(ctx.clone())?;
    host.set("isExact", Function::new(ctx.clone(), |text: String| Decimal::parse(&text).and_then(exact).is_some())?)?;
    host.set("Date", hidden(ctx).get::<_, Js>("Date")?)?;
    hidden(ctx).set("values", install(ctx, "values", include_str!("values.js"), host)?)
}

fn helper<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Function<'js>> {
    hidden(ctx).get::<_, Object>("values")?.get(name)
}

/// The number that JavaScript would show with the same digits.
fn exact(number: Decimal) -> Option<f64> {
    Some(number.to_float()).filter(|float| Decimal::from_float(*float) == Some(number))
}

pub fn to_js<'js>(ctx: &Ctx<'js>, value: Value<'_>, zone: &Zone) -> Result<Js<'js>> {
    match value {
        Value::Null => Ok(Js::new_null(ctx.clone())),
        Value::Bool(value) => value.into_js(ctx),
        Value::Int(int) if int.unsigned_abs() <= EXACT_IN_FLOAT => Ok(Js::new_number(ctx.clone(), int as f64)),
        Value::Int(int) => BigInt::from_i64(ctx.clone(), int).map(BigInt::into_value),
        Value::Numeric(number) if let Some(float) = exact(number) => Ok(Js::new_number(ctx.clone(), float)),
        Value::Float(float) => Ok(Js::new_float(ctx.clone(), float)),
        Value::Text(text) => text.into_js(ctx),
        Value::Blob(bytes) => TypedArray::<u8>::new_copy(ctx.clone(), bytes).map(TypedArray::into_value),
        Value::Timestamp(at) => helper(ctx, "date")?.call((at.div_euclid(1000) as f64, at.rem_euclid(1000) as f64)),
        Value::Date(days) if let Ok(Value::Timestamp(at)) = cast(value, Type::Timestamp, zone, &mut String::new()) => {
            helper(ctx, "day")?.call(((at / 1000) as f64, days))
        }
        Value::Json(text) => helper(ctx, "parse")?.call((text,)),
        _ => value.to_text(zone).unwrap_or_default().into_js(ctx),
    }
}

/// A script's value, out of the engine.
pub enum Given {
    Plain(Value<'static>),
    Text(String),
    Json(String),
    Blob(Vec<u8>),
    Unfit(Fault),
}

impl Given {
    /// For a Json column, text is a JSON string and is not read as JSON.
    pub fn of<'js>(js: &Js<'js>, is_for_json: bool) -> Result<Self> {
        Ok(match js {
            _ if js.is_null() || js.is_undefined() => Self::Plain(Value::Null),
            _ if is_for_json => return Self::of_object(js, true),
            _ if let Some(value) = js.as_bool() => Self::Plain(Value::Bool(value)),
            _ if let Some(number) = js.as_number() => Self::of_number(number),
            _ if let Some(text) = js.as_string() => match text.to_string() {
                Err(Error::Utf8(_)) => Self::Unfit("the text has half of a surrogate pair".into()),
                text => Self::Text(text?),
            },
            _ if js.is_big_int() => {
                let Coerced(digits) = js.get::<Coerced<String>>()?;
                let number =
                    digits.parse().map(Value::Int).ok().or_else(|| Decimal::parse(&digits).map(Value::Numeric));
                number.map_or(Self::Text(digits), Self::Plain)
            }
            _ => return Self::of_object(js, false),
        })
    }

    fn of_number(number: f64) -> Self {
        let is_int = number.abs() <= EXACT_IN_FLOAT as f64 && (number as i64 as f64).to_bits() == number.to_bits();
        match number {
            _ if is_int => Self::Plain(Value::Int(number as i64)),
            _ if number.is_finite() => Self::Plain(Value::Float(number)),
            _ => Self::Unfit(format!("{} is not a finite number", number.to_string().replace("inf", "Infinity"))),
        }
    }

    fn of_object<'js>(js: &Js<'js>, is_for_json: bool) -> Result<Self> {
        let List((kind, first, second)): List<(String, Js, Js)> =
            helper(js.ctx(), "read")?.call((js.clone(), is_for_json))?;
        Ok(match &*kind {
            "plain" => return Self::of(&first, false),
            "day" => Self::Plain(Value::Date(first.get()?)),
            "date" => Self::Plain(Value::Timestamp(first.get::<f64>()? as i64 * 1000 + second.get::<i64>()?)),
            "bytes" => Self::Blob(first.get()?),
            "json" => {
                // Its own text also has the order of its keys, and the spelling of its numbers.
                let (text, came_as) = (first.get::<String>()?, second.get::<Option<String>>()?);
                let is_same =
                    |it: &String| *it == text || (json::validate(&text).is_ok() && json::compare(it, &text).is_eq());
                Self::Json(came_as.filter(is_same).unwrap_or(text))
            }
            _ => Self::Unfit(first.get()?),
        })
    }

    pub fn value(&self) -> std::result::Result<Value<'_>, Fault> {
        match self {
            Self::Plain(value) => Ok(*value),
            Self::Text(text) => Ok(Value::Text(text)),
            Self::Json(text) => json::validate(text).map(Value::Json).map_err(|invalid| invalid.to_string()),
            Self::Blob(bytes) => Ok(Value::Blob(bytes)),
            Self::Unfit(fault) => Err(fault.clone()),
        }
    }

    /// To be bound in a statement.
    pub fn constant(&self) -> std::result::Result<Constant, Fault> {
        let value = self.value()?;
        let ty = match value {
            Value::Null => Type::Null,
            Value::Bool(_) => Type::Bool,
            Value::Int(_) => Type::Int,
            Value::Numeric(_) => Type::NUMERIC,
            Value::Float(_) => Type::Float,
            Value::Text(_) => Type::Text,
            Value::Blob(_) => Type::Blob,
            Value::Date(_) => Type::Date,
            Value::Time(_) => Type::Time,
            Value::Timestamp(_) => Type::Timestamp,
            Value::Interval(_) => Type::Interval,
            Value::Json(_) => Type::Json,
        };
        Ok(Constant::new(ty, value))
    }
}
