//! Turning a sender's name for a file into one that is safe in a folder.

use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Gives a finished file its name, with a number if that is taken. It never replaces anything.
pub(super) fn place(mut file: NamedTempFile, folder: &Path, name: &str) -> io::Result<PathBuf> {
    let (stem, extension) = safe_parts(name);
    for number in 1u64.. {
        let suffix = if number == 1 { String::new() } else { format!(" ({number})") };
        let path = folder.join(format!("{stem}{suffix}{extension}"));
        match file.persist_noclobber(&path) {
            Ok(_) => return Ok(path),
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => file = taken.file,
            Err(failed) => return Err(failed.error),
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

/// The result is not hidden, not taken for an option, and reads in the order that it is stored.
fn safe_parts(name: &str) -> (String, String) {
    let last = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let is_bidi = |c: char| matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let last = last.replace(is_bidi, "");
    let last = last.trim_start_matches(|c: char| c.is_whitespace() || ".-~".contains(c));
    let (stem, extension) = match last.rsplit_once('.') {
        Some((stem, extension)) if extension.len() <= MAX_EXTENSION_BYTES => (stem, extension),
        _ => (last, ""),
    };
    let [stem, extension] =
        [&stem[..stem.floor_char_boundary(MAX_STEM_BYTES)], extension].map(|part| {
            let options =
                sanitize_filename::Options { windows: true, truncate: false, replacement: "_" };
            sanitize_filename::sanitize_with_options(part, options)
        });
    let stem = if stem.is_empty() { "file".into() } else { stem };
    (stem, if extension.is_empty() { extension } else { format!(".{extension}") })
}

// With a number, they fit the 255 bytes that file systems allow.
const MAX_STEM_BYTES: usize = 200;
const MAX_EXTENSION_BYTES: usize = 24;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_in_its_folder_and_keeps_what_is_harmless() {
        let long = format!("{}.pdf", "长".repeat(300));
        for (sent, saved) in [
            ("预算 2027.xlsx", "预算 2027.xlsx"),
            ("../../.ssh/authorized_keys", "authorized_keys"),
            ("C:\\Windows\\evil.dll", "evil.dll"),
            ("/etc/passwd", "passwd"),
            ("..", "file"),
            ("", "file"),
            ("folder/", "file"),
            (".bashrc", "bashrc"),
            ("-rf", "rf"),
            ("a\0b\n\x1b[2J.txt", "a_b__[2J.txt"),
            ("invoice\u{202e}fdp.exe", "invoicefdp.exe"),
            ("CON.txt", "_.txt"),
            ("stream.txt:hidden", "stream.txt_hidden"),
            (&long, &format!("{}.pdf", "长".repeat(66))),
        ] {
            let (stem, extension) = safe_parts(sent);
            assert_eq!(stem + &extension, saved);
        }
    }
}
