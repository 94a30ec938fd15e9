//! What a terminal is shown. util-linux's `script` supplies one.

use crate::{Desk, feed};

/// The exit code, and all that appeared.
fn on_terminal(desk: &Desk, line: &str) -> (Option<i32>, String) {
    let mut script = desk.program("script", "--quiet --return /dev/null --command");
    script.arg(format!("\"$CHISU\" {line}")).env("CHISU", env!("CARGO_BIN_EXE_chisu"));
    let output = feed(script.env("SHELL", "/bin/sh"), &[]);
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn a_character_that_spans_two_batches_is_shown_whole() {
    // No power of two is a multiple of a character's three bytes.
    let (desk, text) = (Desk::new(), "尺".repeat(400_000));
    desk.write("sealed", desk.pipe("seal -r a-pub.pem", text.as_bytes()));
    assert!(on_terminal(&desk, "open -k a-pkcs8.pem sealed") == (Some(0), text));
}

#[test]
fn binary_results_are_refused() {
    let desk = Desk::new();
    for line in [
        "key convert a-pkcs8.pem --format der",
        "key public a-pkcs8.pem --format der",
        "seal -r a-pub.pem text.txt",
    ] {
        let (code, shown) = on_terminal(&desk, line);
        assert!(code == Some(1) && shown.ends_with("add -o FILE\r\n"), "{line}: {shown}");
    }
    assert!(on_terminal(&desk, "key public a-pkcs8.pem").1.starts_with("-----BEGIN PUBLIC KEY"));
}
