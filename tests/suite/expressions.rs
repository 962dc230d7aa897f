//! The examples that each function is declared with, and the cases in `tests/cases/expressions.txt`.

use weir_core::expr::{Checker, Constant, Context, Schema, Surroundings, functions, parse};
use weir_core::value::Zone;

use crate::harness::{Project, in_repository};

/// The value, or `mistake` or `error` with the message.
fn evaluate(expression: &str, zone: &Zone) -> Result<Constant, (&'static str, String)> {
    let surroundings = Surroundings { started_at: "2024-03-09T23:30:00Z".parse().unwrap(), ..Surroundings::default() };
    let context = Context { zone: zone.clone(), surroundings: Some(surroundings), ..Context::default() };
    let mut checker = Checker::with_rows(&context);
    let parsed = parse(expression.into()).map_err(|mistake| ("mistake", mistake.message))?;
    let program = checker.value(&parsed, &Schema::default(), &[]);
    let program = checker.finish(program).map_err(|mistakes| ("mistake", mistakes[0].message.clone()))?;
    program.constant(zone).map_err(|fault| ("error", fault))
}

#[test]
fn every_function_does_what_its_examples_say() {
    for function in functions::all() {
        assert!(!function.examples.is_empty(), "`{}` has no example", function.name);
        for (expression, expected) in function.examples {
            let mut found = String::new();
            match evaluate(expression, &Zone::UTC) {
                Ok(constant) => constant.value().write_json(&Zone::UTC, &mut found),
                Err((kind, _)) => found = kind.into(),
            }
            assert_eq!(found, *expected, "{expression}");
        }
    }
}

#[test]
fn cases() {
    let (cases, mut zone) = (std::fs::read_to_string(in_repository("tests/cases/expressions.txt")).unwrap(), Zone::UTC);
    let mut wrong = Vec::new();
    for line in cases.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let Some((expression, expected)) = line.split_once(" => ") else {
            zone = Zone::named(line.strip_prefix("timezone ").expect(line)).unwrap();
            continue;
        };
        let (found, is_right) = match evaluate(expression, &zone) {
            Ok(constant) => {
                let text = if constant.value().is_null() { Ok("NULL".into()) } else { constant.value().to_text(&zone) };
                let found = format!("{} {}", constant.ty.name(), text.unwrap());
                (found.clone(), found.trim_end() == expected)
            }
            Err((kind, message)) => {
                let part = expected.strip_prefix(&format!("{kind} "));
                (format!("{kind} {message}"), part.is_some_and(|part| message.contains(part)))
            }
        };
        wrong.extend((!is_right).then(|| format!("{line}\n  found: {found}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_deepest_expression_runs_and_a_deeper_one_is_refused() {
    for (open, close) in [("-(", ")"), ("coalesce(", ")"), ("(1 + ", ")"), ("", " + 0")] {
        let run = |depth: usize| {
            let expression = format!("{}value{}", open.repeat(depth), close.repeat(depth));
            Project::of(&format!("source: {{rows: [1]}}\nsteps:\n  - map:\n      a: \"{expression}\"")).run()
        };
        run(if open == "coalesce(" || open.is_empty() { 200 } else { 100 }).succeeded();
        let refused = run(10_000);
        assert_eq!((refused.status, refused.stderr.contains("200 levels")), (Some(2), true), "{open}");
    }
}
