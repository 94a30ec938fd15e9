//! What happens to the files that a command is given.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use crate::{Desk, noise, succeeds};

#[test]
fn out_may_be_in_and_a_failure_leaves_it_as_it_was() {
    let (desk, message) = (Desk::new(), noise(2_000_000));
    let gcm = format!("--mode gcm --iv 01 --key {}", "1".repeat(32));
    for (there, back, wrong) in [
        ("seal -r a-pub.pem", "open -k a-pkcs8.pem", "open -k c-sec1.pem"),
        ("sm2 encrypt -r a-pub.pem", "sm2 decrypt -k a-pkcs8.pem", "sm2 decrypt -k c-sec1.pem"),
        (
            &format!("sm4 encrypt {gcm}"),
            &format!("sm4 decrypt {gcm}"),
            &format!("sm4 decrypt {gcm} --aad 00"),
        ),
    ] {
        desk.write("file", &message);
        desk.run(&format!("{there} -o file file"));
        let encrypted = desk.read("file");
        desk.refuses(&format!("{wrong} -o file file"), 1, "key");
        assert!(encrypted != message && desk.read("file") == encrypted);
        desk.run(&format!("{back} -o file file"));
        assert!(desk.read("file") == message);
    }
}

#[test]
fn a_decryption_that_proves_nothing_never_replaces_its_input() {
    let (desk, key) = (Desk::new(), "1".repeat(32));
    let before = desk.read("sm4-openssl-pbkdf2.bin");
    desk.write("file", &before);
    for options in ["ctr --openssl", "cbc --openssl", &format!("ofb --key {key} --iv {key}")] {
        let decrypt = format!("sm4 decrypt --mode {options} -o ./file");
        desk.refuses(&format!("{decrypt} file"), 1, "would destroy the input");
        let redirected =
            desk.command(&decrypt).stdin(fs::File::open(desk.path("file")).unwrap()).output();
        assert_eq!(redirected.unwrap().status.code(), Some(1));
        assert_eq!(desk.read("file"), before);
    }
}

#[test]
fn neither_a_signature_nor_zero_padding_replaces_its_input() {
    let (desk, key) = (Desk::new(), "1".repeat(32));
    desk.write("file", b"ends in zeros\0\0");
    for line in
        ["sm2 sign -k a-pkcs8.pem", &format!("sm4 encrypt --mode ecb --padding zero --key {key}")]
    {
        desk.refuses(&format!("{line} file -o file"), 1, "give -o another name");
        assert_eq!(desk.read("file"), b"ends in zeros\0\0");
    }
}

#[test]
fn no_key_file_is_overwritten() {
    let desk = Desk::new();
    desk.write("sm4.key", "0123456789abcdeffedcba9876543210\n".as_bytes());
    desk.write("bare.b64", format!("{}=\n", "Q".repeat(43)).as_bytes());
    desk.write("long.pem", [desk.read("c-sec1.pem"), b"# a note\n".repeat(8000)].concat());
    desk.write("odd.pfx", b"in a form that cannot be read");
    desk.write("secret", b"a passphrase\n");
    desk.write("k16", b"MySecretKey12345");
    desk.write("raw.key", noise(32));
    let raw_hex =
        format!("sm4 encrypt --mode ecb --key {} --encoding hex text.txt -o", "1".repeat(32));
    for (line, victim) in [
        ("seal -r a-pub.pem text.txt -o", "sm4.key"),
        ("seal -r a-pub.pem text.txt -o", "bare.b64"),
        ("seal -r a-pub.pem text.txt -o", "k16"),
        ("open -k a-pkcs8.pem letter.sealed -o", "raw.key"),
        (&raw_hex, "s-private.hex"),
        ("seal -r a-pub.pem text.txt -o", "long.pem"),
        ("seal -r a-pub.pem text.txt -o", "odd.pfx"),
        ("seal --passphrase --passphrase-file secret text.txt -o", "secret"),
        ("sm2 encrypt -r a-pub.pem --encoding base64 text.txt -o", "s-private.hex"),
        ("key generate -o", "text.txt"),
        ("key public a-pkcs8.pem -o", "a-pkcs8.pem"),
        ("key convert a-pkcs8.pem -o", "s-private.hex"),
        ("seal -r a-pub.pem text.txt -o", "c-sec1.pem"),
        ("seal -r a-pub.pem text.txt -o", "g-encrypted.pem"),
        ("seal -r a-pub.pem text.txt -o", "h-pkcs8.b64"),
        ("seal -r a-pub.pem text.txt -o", "g-pub.pem"),
        ("open -k a-pkcs8.pem letter.sealed -o", "p-private.hex"),
        ("sm2 sign -k s-private.hex --encoding hex text.txt -o", "./s-private.hex"),
    ] {
        let before = desk.read(victim);
        desk.refuses(&format!("{line} {victim}"), 1, "choose another name");
        assert_eq!(desk.read(victim), before);
    }
}

#[test]
fn an_earlier_result_as_long_as_a_key_is_replaced() {
    let desk = Desk::new();
    for encoding in ["binary", "binary", "hex", "hex"] {
        let options = format!("--mode ecb --key {} --encoding {encoding}", "1".repeat(32));
        desk.pipe(&format!("sm4 encrypt {options} -o out"), &noise(20));
    }
    for layout in ["der", "c1c3c2", "envelope", "der"] {
        for encoding in ["binary", "base64"] {
            desk.run(&format!(
                "sm2 encrypt -r a-pub.pem --layout {layout} --encoding {encoding} text.txt -o again"
            ));
        }
    }
    for command in
        ["sm2 sign -k a-pkcs8.pem --layout raw", "sm2 sign -k a-pkcs8.pem", "seal -r a-pub.pem"]
            .repeat(2)
    {
        desk.run(&format!("{command} text.txt -o again"));
    }
}

#[test]
fn a_short_sm4_key_is_refused_and_short_or_prefixed_text_is_recognised() {
    let desk = Desk::new();
    for short in
        ["fifteen letters\n", "fourteen chars\r\n", "\u{feff}thirteen char", &"1".repeat(31)]
    {
        desk.write("short", short.as_bytes());
        desk.refuses("sm4 encrypt --mode ecb --key-file short text.txt", 1, "holds no key");
    }
    let decrypt = format!("sm4 decrypt --mode ctr --key {0} --iv {0} spelt", "1".repeat(32));
    for (spelt, hint) in
        [("YWJj\n", "like base64"), ("9f\n", "like hex"), ("0x9f86d081", "like hex")]
    {
        desk.write("spelt", spelt.as_bytes());
        desk.refuses(&decrypt, 1, hint);
    }
    assert_eq!(desk.run(&format!("{decrypt} --encoding hex")).len(), 4);
}

#[test]
fn a_converted_key_is_the_same_key() {
    let desk = Desk::new();
    let public = desk.run("key public a-pkcs8.pem");
    assert_eq!(public, desk.read("a-pub.pem"));
    for (command, format) in
        ["convert", "public"].iter().flat_map(|c| ["pem", "der", "hex"].map(|f| (c, f)))
    {
        let converted = desk.run(&format!("key {command} a-encrypted.pem --format {format}"));
        assert_eq!(desk.pipe("key public -", &converted), public);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupted_or_killed_command_leaves_nothing_behind() {
    use std::os::unix::process::ExitStatusExt;

    let desk = Desk::new();
    let count = || fs::read_dir(desk.path(".")).unwrap().count();
    let before = (count(), desk.read("long.txt"));
    for (out, signal) in [("new", 2), ("long.txt", 2), ("new", 9), ("long.txt", 9)] {
        // A shell's background job, as this may be, ignores Ctrl-C and passes that on.
        let mut command = desk.program("env", "--default-signal=INT");
        command.args([env!("CARGO_BIN_EXE_chisu"), "seal", "-r", "a-pub.pem", "-o", out]);
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        // More than a pipe holds, so the command is at work when this returns.
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(&noise(4 << 20)).unwrap();
        succeeds(desk.program("sh", "-c").arg(format!("kill -{signal} {}", child.id())), &[]);
        let status = child.wait().unwrap();
        assert!(status.signal() == Some(signal) || status.code() == Some(130), "{status}");
    }
    assert_eq!((count(), desk.read("long.txt")), before);
}

#[cfg(target_os = "linux")]
#[test]
fn secrets_are_private_and_links_and_devices_stay_what_they_are() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let desk = Desk::new();
    symlink("other.txt", desk.path("link")).unwrap();
    desk.run("key generate -o key");
    desk.run("open -k a-pkcs8.pem letter.sealed -o link");
    assert!(desk.path("link").is_symlink() && desk.read("other.txt") == desk.read("text.txt"));
    for secret in ["key", "other.txt"] {
        assert_eq!(fs::metadata(desk.path(secret)).unwrap().permissions().mode() & 0o777, 0o600);
    }
    desk.refuses("seal -r a-pub.pem text.txt -o /dev/full", 1, "cannot write /dev/full");
    desk.refuses("seal -r /dev/zero text.txt", 1, "over the limit");
    desk.refuses("seal -r a-pub.pem .", 1, "is a folder");
    desk.refuses("seal -r a-pub.pem \x1b[2J", 1, "cannot open \\u{1b}[2J");
}

#[cfg(unix)]
#[test]
fn a_link_to_a_missing_file_stays_a_link() {
    use std::os::unix::fs::symlink;

    let desk = Desk::new();
    fs::create_dir(desk.path("folder")).unwrap();
    for (link, target) in [("first", "folder/second"), ("folder/second", "new"), ("loop", "loop")] {
        symlink(target, desk.path(link)).unwrap();
    }
    desk.run("open -k a-pkcs8.pem letter.sealed -o first");
    assert_eq!(desk.read("folder/new"), desk.read("text.txt"));
    desk.refuses("open -k a-pkcs8.pem letter.sealed -o loop", 1, "circle");
    assert!(["first", "folder/second", "loop"].iter().all(|link| desk.path(link).is_symlink()));
}

/// Each command takes 1 GiB through 64 MiB of memory.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "moves gigabytes"]
fn memory_stays_flat() {
    let desk = Desk::new();
    fs::File::create(desk.path("big")).unwrap().set_len(1 << 30).unwrap();
    let digest = desk.run("sm3 big");
    for line in [
        "seal -r a-pub.pem",
        "open -k a-pkcs8.pem",
        "sm2 encrypt -r a-pub.pem",
        "sm2 decrypt -k a-pkcs8.pem",
    ] {
        let script = format!("ulimit -d 65536 && CHISU_THREADS=2 exec \"$0\" {line} -o big big");
        crate::succeeds(desk.program("sh", "-c").args([&script, env!("CARGO_BIN_EXE_chisu")]), &[]);
    }
    assert_eq!(desk.run("sm3 big"), digest);
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_in_gbk_passes_its_own_check() {
    let (desk, name) = (Desk::new(), bstr::ByteSlice::to_path_lossy(&b"\xd6\xd0\xce\xc4"[..]));
    std::fs::write(desk.path("").join(&name), "x").unwrap();
    let list = succeeds(desk.command("sm3").arg(&*name), b"");
    assert_eq!(desk.pipe("sm3 --check", &list), b"\xd6\xd0\xce\xc4: OK\n");
}

#[test]
fn output_is_not_appended_to_the_input() {
    let desk = Desk::new();
    let (before, file) =
        (desk.read("text.txt"), std::fs::File::options().append(true).open(desk.path("text.txt")));
    let refused =
        desk.command("seal -r a-pub.pem text.txt").stdout(file.unwrap()).output().unwrap();
    assert_eq!((refused.status.code(), desk.read("text.txt")), (Some(1), before));
}
