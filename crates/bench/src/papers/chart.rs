//! A table as an SVG chart: a group of bars for each column, and a colour for each row.

use super::report::{Table, escape};
use crate::figure::number;

pub fn svg(table: &Table) -> String {
    let scale = Scale::of(table);
    let grid = (0..=scale.steps).map(|step| {
        let y = BASE - HEIGHT * f64::from(step) / f64::from(scale.steps);
        format!(
            "<path d='M{LEFT} {y:.1}h{WIDTH}' stroke='#ddd'/>\
             <text x='{}' y='{y:.1}' dy='4' text-anchor='end'>{}</text>",
            LEFT - 8.0,
            scale.label(step)
        )
    });
    let groups = scale.tops.iter().enumerate().map(|(column, &top)| group(table, column, top));
    let shapes: String = grid.chain(groups).collect();
    let caption = match scale.step {
        Some(_) => escape(&table.unit),
        None => "share of the longest time in each group".into(),
    };
    format!(
        "<svg class=chart role='img' viewBox='0 0 {} {}' font-size='12'><title>{}</title>\
         <text x='{LEFT}' y='12' fill='#666'>{caption}; lower is better</text>{shapes}</svg>",
        LEFT + WIDTH,
        BASE + 28.0,
        escape(&table.title)
    )
}

/// A sample of a row's bars, so that the table serves as the legend.
pub fn key(row: usize) -> String {
    format!("<svg width='11' height='11'><rect width='11' height='11' {}/></svg>", fill(row))
}

/// The claims are ratios between rows, which a logarithmic axis would flatten. So the axis is linear,
/// and columns too far apart to share one are each drawn against their own largest value.
struct Scale {
    /// For each column, the value at the top of the chart.
    tops: Vec<f64>,
    /// The value between two grid lines, if the columns share it.
    step: Option<f64>,
    steps: u32,
}

impl Scale {
    fn of(table: &Table) -> Self {
        let peak = |column| table.rows.iter().map(|row| row.values[column]).fold(0.0, f64::max);
        let peaks: Vec<f64> = (0..table.columns.len()).map(peak).collect();
        let highest = peaks.iter().copied().fold(0.0, f64::max);
        if highest == 0.0 || peaks.iter().any(|peak| peak * MAX_SPREAD < highest) {
            return Self { tops: peaks, step: None, steps: 4 };
        }
        let power = 10f64.powf(highest.log10().floor());
        let round = [0.2, 0.5, 1.0].map(|factor| factor * power);
        let step = round.into_iter().find(|step| highest <= 6.0 * step).unwrap_or(2.0 * power);
        let steps = (highest / step).ceil();
        Self { tops: vec![steps * step; peaks.len()], step: Some(step), steps: steps as u32 }
    }

    fn label(&self, line: u32) -> String {
        let Some(step) = self.step else { return format!("{}%", 100 * line / self.steps) };
        let decimals = (-step.log10()).ceil().max(0.0) as usize;
        format!("{:.decimals$}", step * f64::from(line))
    }
}

fn group(table: &Table, column: usize, top: f64) -> String {
    let (room, count) = (WIDTH / table.columns.len() as f64, table.rows.len() as f64);
    let (middle, width) = (LEFT + room * (column as f64 + 0.5), (0.8 * room / count).min(40.0));
    let bars = table.rows.iter().enumerate().map(|(index, row)| {
        let (x, value) = (middle + width * (index as f64 - count / 2.0), row.values[column]);
        // A sliver shows that a tiny value is there.
        let height = if value > 0.0 { (HEIGHT * value / top).max(1.0) } else { 0.0 };
        format!(
            "<rect x='{x:.1}' y='{:.1}' width='{:.1}' height='{height:.1}' {}><title>{}</title></rect>",
            BASE - height,
            width - 1.0,
            fill(index),
            escape(&format!("{}: {} {}", row.name, number(value), table.unit))
        )
    });
    format!(
        "{}<text x='{middle:.1}' y='{}' text-anchor='middle'>{}</text>",
        bars.collect::<String>(),
        BASE + 18.0,
        escape(&table.columns[column])
    )
}

fn fill(row: usize) -> String {
    let opacity = if row < COLOURS.len() { 1.0 } else { 0.4 };
    format!("fill='{}' fill-opacity='{opacity}'", COLOURS[row % COLOURS.len()])
}

const LEFT: f64 = 50.0;
const WIDTH: f64 = 790.0;
const HEIGHT: f64 = 180.0;
const BASE: f64 = 28.0 + HEIGHT;

/// Beyond this ratio between two columns, the smaller one's bars could not be compared.
const MAX_SPREAD: f64 = 15.0;

/// Okabe and Ito's palette, which colour-blind readers can tell apart.
const COLOURS: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000"];
