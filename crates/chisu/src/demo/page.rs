//! The demonstration's layout.

use std::fmt::Display;
use std::io::{self, Write};

use crate::terminal::Safe;

pub fn line(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

pub fn heading(title: &str) -> io::Result<()> {
    line(format_args!("\n{title}"))
}

pub fn field(name: &str, value: impl Display) -> io::Result<()> {
    let value = Safe(value).to_string().replace('\n', "\n          ");
    line(format_args!("  {name:<12}{value}"))
}

/// Bytes in hexadecimal, cut after `most` of them.
pub fn brief(bytes: &[u8], most: usize) -> String {
    match bytes.split_at_checked(most) {
        Some((start, [_, ..])) => format!("{}…[{} B]", hex::encode(start), bytes.len()),
        _ => hex::encode(bytes),
    }
}
