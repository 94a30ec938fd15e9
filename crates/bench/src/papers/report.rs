//! What an experiment found, and the page that shows it.

use anyhow::ensure;
use serde::{Deserialize, Serialize};

use super::chart;
use crate::figure::number;

#[derive(Serialize, Deserialize)]
pub struct Section {
    title: String,
    method: String,
    machine: String,
    pub quick: bool,
    /// What was found true. A false one ends the run.
    checks: Vec<String>,
    pub tables: Vec<Table>,
}

#[derive(Serialize, Deserialize)]
pub struct Table {
    pub title: String,
    pub unit: String,
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub name: String,
    pub values: Vec<f64>,
}

impl Section {
    pub fn new(title: &str, method: impl Into<String>) -> Self {
        let about = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model =
            about.lines().find_map(|line| line.strip_prefix("model name")?.split(": ").nth(1));
        let engine =
            chisu_crypto::cpu::back_ends().into_iter().map(|(a, b)| format!(", {a} on {b}"));
        let machine =
            model.unwrap_or(std::env::consts::ARCH).to_owned() + &engine.collect::<String>();
        let (title, method) = (title.into(), method.into());
        Self { title, method, machine, quick: false, checks: Vec::new(), tables: Vec::new() }
    }

    pub fn check(&mut self, holds: bool, claim: impl Into<String>) -> anyhow::Result<()> {
        let claim = claim.into();
        ensure!(holds, "this does not hold: {claim}");
        if !self.checks.contains(&claim) {
            self.checks.push(claim);
        }
        Ok(())
    }
}

impl Table {
    pub fn new(title: &str, unit: &str, columns: impl IntoIterator<Item: ToString>) -> Self {
        let columns = columns.into_iter().map(|column| column.to_string()).collect();
        Self { title: title.into(), unit: unit.into(), columns, rows: Vec::new() }
    }

    /// Puts `value` in the next column of the row `name`, and shows it as progress.
    pub fn add(&mut self, name: &str, value: f64) {
        let index = self.rows.iter().position(|row| row.name == name).unwrap_or_else(|| {
            self.rows.push(Row { name: name.into(), values: Vec::new() });
            self.rows.len() - 1
        });
        let values = &mut self.rows[index].values;
        eprintln!(
            "{}: {name}, {}: {} {}",
            self.title,
            self.columns[values.len()],
            number(value),
            self.unit
        );
        values.push(value);
    }
}

pub fn html(sections: &[Section]) -> String {
    let body: String = sections.iter().enumerate().map(section_html).collect();
    let link = |(index, section): (usize, &Section)| {
        format!("<li><a href=#part{index}>{}</a>", escape(&section.title))
    };
    let contents: String = sections.iter().enumerate().map(link).collect();
    format!(
        "<!doctype html><html lang=en><meta charset=utf-8><title>Chisu: the three papers</title>\n\
         <meta name=viewport content='width=device-width'><style>{STYLE}</style>\n\
         <h1>The three papers, on this machine</h1><p>Chisu’s <code>docs/papers.md</code> sets each \
         paper’s claims beside such figures.<ol>{contents}</ol>\n{body}</html>\n"
    )
}

fn section_html((index, section): (usize, &Section)) -> String {
    let [title, method, machine] =
        [&section.title, &section.method, &section.machine].map(|t| escape(t));
    let warning = if section.quick {
        "<p><b>A quick run: not the paper’s sizes or counts.</b>"
    } else {
        ""
    };
    let checks: String =
        section.checks.iter().map(|check| format!("<li>{}", escape(check))).collect();
    let tables: String = section.tables.iter().map(table_html).collect();
    format!(
        "<h2 id=part{index}>{title}</h2>{warning}<p>{method}<p class=machine>{machine}<ul>{checks}</ul>\n{tables}"
    )
}

fn table_html(table: &Table) -> String {
    let head: String =
        table.columns.iter().map(|column| format!("<th>{}", escape(column))).collect();
    let rows = table.rows.iter().enumerate().map(|(index, row)| {
        let cells: String =
            row.values.iter().map(|&value| format!("<td>{}", number(value))).collect();
        format!("<tr><th scope=row>{} {}{cells}\n", chart::key(index), escape(&row.name))
    });
    let (title, unit, rows) = (escape(&table.title), escape(&table.unit), rows.collect::<String>());
    format!(
        "<h3>{title} ({unit})</h3><figure>{}<table><tr><td>{head}\n{rows}</table></figure>\n",
        chart::svg(table)
    )
}

/// A size in the binary units that Lu and Kang use.
pub fn size(bytes: usize) -> String {
    match bytes {
        ..1024 => format!("{bytes} B"),
        1024..1_048_576 => format!("{} KB", bytes >> 10),
        _ => format!("{} MB", bytes >> 20),
    }
}

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

const STYLE: &str = "body{font:15px/1.5 system-ui,sans-serif;max-width:56em;margin:2em auto;padding:0 1em}\
    h2{margin-top:2.5em;border-top:1px solid #ccc;padding-top:1em}.machine{color:#666}\
    figure{margin:0 0 2.5em;overflow-x:auto}.chart{display:block;min-width:36em}\
    table{width:100%;white-space:nowrap;border-collapse:collapse;font-variant-numeric:tabular-nums}\
    td,th{padding:.1em .7em;text-align:right;border-bottom:1px solid #eee}\
    th[scope]{text-align:left;font-weight:400}ul{overflow-wrap:anywhere}ul>::marker{content:'✓ '}";
