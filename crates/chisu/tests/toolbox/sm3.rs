//! `sm3`.

use chisu_crypto::sm3;

use crate::{Desk, feed, noise};

#[test]
fn many_files_of_many_lengths_are_listed_in_order_and_checked() {
    let desk = Desk::new();
    let (mut names, mut list) = (String::new(), String::new());
    for index in 0..70 {
        let content = noise(index * 37 % 11 * 16_384 + index % 3);
        desk.write(&format!("f{index}"), &content);
        names += &format!(" f{index}");
        list += &format!("{}  f{index}\n", hex::encode(sm3::digest(&content)));
    }
    assert_eq!(desk.run(&format!("sm3 {names}")), list.as_bytes());
    let windows = format!("\u{feff}{}", list.replacen('\n', " \n", 3).replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(desk.pipe("sm3 --check", &utf16).ends_with(b"f68: OK\nf69: OK\n"));

    desk.write("f69", "changed");
    for (list, ending, words) in [
        (list.clone(), "f69: FAILED\n", "1 of 70"),
        (list.replace("f69", "gone"), "gone: FAILED open or read\n", "cannot open gone"),
        (list.replace("  f69", ""), "f68: OK\n", "line 70"),
    ] {
        let output = feed(&mut desk.command("sm3 -c"), list.as_bytes());
        assert_eq!(output.status.code(), Some(1));
        assert!(output.stdout.ends_with(ending.as_bytes()));
        assert!(String::from_utf8_lossy(&output.stderr).contains(words));
    }
    desk.refuses("sm3 --check empty.txt", 1, "no line");
    desk.refuses("sm3 gone", 1, "cannot open gone");
}

#[test]
fn standard_input_gives_the_standard_digest() {
    let expected = b"66c7f0f462eeedd9d1f2d46bdc10e4e24167c4875cf2f7a2297da02b8f4ba8e0  -\n";
    assert_eq!(Desk::new().pipe("sm3", b"abc"), expected);
}
