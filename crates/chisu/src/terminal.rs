//! Printing other people's text so that it cannot drive a terminal or pose as a line of ours.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

/// Displays a value with its control characters spelt out, and every line but the first indented.
pub struct Safe<T>(pub T);

impl<T: Display> Display for Safe<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|c| match c {
            '\n' => f.write_str("\n    "),
            '\t' => f.write_char(c),
            _ if is_control(c) => c.escape_default().fmt(f),
            _ => f.write_char(c),
        })
    }
}

/// Displays a value on one line, between quotes that it cannot close.
pub struct Quoted<T>(pub T);

impl<T: Display> Display for Quoted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.to_string().chars().try_for_each(|c| match c {
            _ if is_control(c) || matches!(c, '"' | '\\') => c.escape_default().fmt(f),
            _ => f.write_char(c),
        })?;
        f.write_char('"')
    }
}

/// Tells the user something on standard error. If that is closed, there is nobody to tell.
pub fn say(message: impl Display) {
    io::stderr().write_all(format!("chisu: {}\n", Safe(message)).as_bytes()).ok();
}

/// Writes one line of JSON, escaping also the controls that JSON lets through.
pub fn json_line(out: &mut impl Write, value: &serde_json::Value) -> io::Result<()> {
    let mut line = String::new();
    for c in value.to_string().chars() {
        if is_control(c) {
            write!(line, "\\u{:04x}", u32::from(c)).map_err(io::Error::other)?;
        } else {
            line.push(c);
        }
    }
    line.push('\n');
    out.write_all(line.as_bytes())
}

/// C0, DEL and C1, the line and paragraph separators, and the codes that reorder text.
fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_spelt_out_and_the_rest_is_kept() {
        let text = "\x1b[2J\r\u{9b}\u{202e}\x7f\t你好👩‍💻\nnext";
        assert_eq!(
            Safe(text).to_string(),
            "\\u{1b}[2J\\r\\u{9b}\\u{202e}\\u{7f}\t你好👩‍💻\n    next"
        );
    }

    #[test]
    fn quoted_text_stays_inside_its_quotes() {
        assert_eq!(Quoted("预算\\\"): x\n\x1b").to_string(), r#""预算\\\"): x\n\u{1b}""#);
    }

    #[test]
    fn json_holds_no_control_and_reads_back_the_same() {
        let value = serde_json::Value::from(('\0'..'\u{3000}').collect::<String>());
        let mut line = Vec::new();
        json_line(&mut line, &value).unwrap();
        let line = String::from_utf8(line).unwrap();
        assert!(!line.trim_end_matches('\n').chars().any(is_control));
        assert_eq!(serde_json::from_str::<serde_json::Value>(&line).unwrap(), value);
    }
}
