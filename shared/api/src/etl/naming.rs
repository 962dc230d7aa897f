//! A pipeline's name is its own, but `etl` may submit one task many times. Each copy is stored under another.

use weir_core::json;
use weir_core::limits::NAME_BYTES;

/// The name of the `copy`th task that asks for `name`, from 1.
pub fn of_copy(name: &str, copy: u64) -> String {
    let suffix = if copy > 1 { format!("_{copy}") } else { String::new() };
    format!("{}{suffix}", &name[..name.floor_char_boundary(NAME_BYTES - suffix.len())])
}

pub fn is_of_copy(stored: &str, name: &str) -> bool {
    let copy = stored.rsplit_once('_').and_then(|(_, number)| number.parse().ok());
    copy.is_some_and(|copy| of_copy(name, copy) == stored)
}

/// A task's JSON with this for its `Name`, if it has one. Like its other keys, that may be in any letter case.
pub fn renamed(task: &str, name: &str) -> String {
    let mut renamed = task.to_owned();
    if let Some((_, old)) = json::members(task).into_iter().find(|(key, _)| key.eq_ignore_ascii_case("Name")) {
        let start = old.as_ptr().addr() - task.as_ptr().addr();
        renamed.replace_range(start..start + old.len(), &json::string(name));
    }
    renamed
}
