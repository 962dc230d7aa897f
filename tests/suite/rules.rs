//! A decision table is searched through an index. It must fire the rules that trying each in turn would.

use crate::harness::Project;

/// A cell, and the same condition as an expression over `name`.
fn condition(random: &mut fastrand::Rng, name: &str) -> (String, String) {
    let (low, span) = (random.i32(-3..30), random.i32(0..9));
    let high = low + span;
    match random.u8(..12) {
        0 => ("-".into(), "true".into()),
        1 => ("NULL".into(), format!("{name} == NULL")),
        2 => (format!("\"{low}, {high}\""), format!("{name} in ({low}, {high})")),
        3 => (format!("\"!= {low}, {high}\""), format!("{name} not in ({low}, {high})")),
        4 => (format!(">= {low}.5"), format!("{name} >= {low}.5")),
        5 => (format!("< {low}"), format!("{name} < {low}")),
        6..9 => (format!("[{low}..{high})"), format!("{name} >= {low} and {name} < {high}")),
        9 => (format!("({low}..{high}]"), format!("{name} > {low} and {name} <= {high}")),
        _ => (low.to_string(), format!("{name} == {low}")),
    }
}

#[test]
fn a_table_fires_what_the_same_rules_written_out_do() {
    let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(1));
    let (mut table, mut rules) = ("a,b,c,-> sum\n".to_owned(), String::new());
    for rule in 0..200 {
        let (cells, tests): (Vec<_>, Vec<_>) =
            ["a", "b", "c"].map(|name| condition(&mut random, name)).into_iter().unzip();
        table += &format!("{},=sum * 3 % 1009 + {rule}\n", cells.join(","));
        let name = format!("table.csv:{}", rule + 2);
        rules += &format!(
            "    - {{name: {name}, when: '{}', then: {{sum: sum * 3 % 1009 + {rule}}}}}\n",
            tests.join(" and ")
        );
    }
    let mut cell =
        || Some(random.i32(-5..35)).filter(|value| *value > -5).map_or(String::new(), |value| value.to_string());
    let rows: String = (0..3000).map(|id| format!("{id},{},{},{}\n", cell(), cell(), cell())).collect();
    project.write("in.csv", &format!("id,a,b,c\n{rows}"));
    project.write("table.csv", &table);
    project.write("p.yaml", "source: {file: in.csv}\nsteps: [rules: {file: rules.yaml, explain: fired}]");
    let output = |group: String| {
        project.write(
            "rules.yaml",
            &format!("inputs: {{a: Int, b: Numeric, c: Float}}\nstart: {{sum: 1}}\nrules:\n  - {group}"),
        );
        let shown = project.shell("weir preview p.yaml --json --limit 3000");
        assert_eq!((shown.stderr.as_str(), shown.stdout.lines().count()), ("", 3000));
        shown.stdout
    };

    for hit in ["first", "all"] {
        let indexed = output(format!("{{table: table.csv, hit: {hit}}}"));
        assert!(indexed == output(format!("{hit}:\n{rules}")), "{hit}");
        assert!(indexed.contains("table.csv:19") && indexed.contains("[]"));
    }
}
