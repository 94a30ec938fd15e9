//! A table as an SVG chart: one line for each row, on a logarithmic scale.

use super::report::{Table, escape};
use crate::figure::number;

pub fn svg(table: &Table) -> String {
    let powers =
        table.rows.iter().flat_map(|row| &row.values).map(|v| v.log10()).filter(|p| p.is_finite());
    let low = powers.clone().reduce(f64::min).unwrap_or(0.0).floor();
    let high = powers.fold(low + 1.0, f64::max).ceil();
    let x = |column: usize| 80.0 + 660.0 * (column as f64 + 0.5) / table.columns.len() as f64;
    let y = |power: f64| 280.0 - 270.0 * (power.max(low) - low) / (high - low);

    let grid = (low as i32..=high as i32).map(|power| {
        let (y, label) = (y(power.into()), number(10f64.powi(power)));
        format!("<path d='M80 {y:.1}H740' stroke='#ddd'/><text x='72' y='{y:.1}' dy='4' text-anchor='end'>{label}</text>")
    });
    let columns = table.columns.iter().enumerate().map(|(column, name)| {
        format!("<text x='{:.1}' y='300' text-anchor='middle'>{}</text>", x(column), escape(name))
    });
    let lines = table.rows.iter().enumerate().map(|(index, row)| {
        let points =
            row.values.iter().enumerate().map(|(column, value)| (x(column), y(value.log10())));
        let path: String = points.clone().map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
        let dots: String =
            points.map(|(x, y)| format!("<circle cx='{x:.1}' cy='{y:.1}' r='2.5'/>")).collect();
        let (style, name) = (style(index), escape(&row.name));
        format!("<g {style}><title>{name}</title><polyline fill='none' points='{path}'/>{dots}</g>")
    });
    let shapes: String = grid.chain(columns).chain(lines).collect();
    format!(
        "<svg role='img' viewBox='0 0 750 310' width='750' font-size='12'><title>{}</title>{shapes}</svg>",
        escape(&table.title)
    )
}

/// A sample of a row's line, so that the table serves as the legend.
pub fn key(index: usize) -> String {
    format!("<svg width='24' height='8'><path d='M0 4H24' {}/></svg>", style(index))
}

fn style(index: usize) -> String {
    let (colour, dashes) = (COLOURS[index % COLOURS.len()], index / COLOURS.len() * 4);
    format!("stroke='{colour}' fill='{colour}' stroke-width='2' stroke-dasharray='{dashes}'")
}

/// Okabe and Ito's palette, which colour-blind readers can tell apart.
const COLOURS: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000"];
