//! The results, as a Markdown table that is printed a row at a time.

use crate::clock::Taken;
use crate::figure::number;

/// Prints the rows of one job at one size.
pub struct Rows {
    size: String,
    has_targets: bool,
}

pub fn print_head() {
    print("job", "measured", "target");
    print("---", "---:", "---:");
}

impl Rows {
    pub fn new(size: usize, unit: &str, has_targets: bool) -> Self {
        Self { size: format!("{size} {unit}"), has_targets }
    }

    pub fn add(&self, job: &str, measured: &str, target: &str) {
        let target = if self.has_targets { target } else { "" };
        print(&format!("{}: {job}", self.size), measured, target);
    }

    pub fn time(&self, job: &str, taken: Taken, target: &str) {
        self.add(job, &format!("{} (CPU {})", time(taken.wall), time(taken.cpu)), target);
    }
}

pub fn time(seconds: f64) -> String {
    if seconds < 1.0 {
        format!("{} ms", number(1e3 * seconds))
    } else {
        format!("{} s", number(seconds))
    }
}

pub fn print(job: &str, measured: &str, target: &str) {
    println!("| {job:<58} | {measured:>24} | {target:>9} |");
}
