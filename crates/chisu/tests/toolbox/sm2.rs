//! `sm2`.

use crate::{Desk, feed, noise};

#[test]
fn every_layout_and_encoding_comes_back_through_files_and_pipes() {
    let desk = Desk::new();
    for message in [noise(1), noise(33), noise(1_100_000)] {
        desk.write("message", &message);
        for layout in ["der", "c1c3c2", "c1c2c3 --no-prefix", "envelope"] {
            let encrypt = format!("sm2 encrypt -r a-cert.pem --layout {layout}");
            desk.run(&format!("{encrypt} message -o encrypted"));
            desk.run("sm2 decrypt -k a-pkcs8.pem encrypted -o decrypted");
            assert!(desk.read("decrypted") == message, "{layout}");
            for encoding in ["binary", "hex", "base64"] {
                let encrypted = desk.pipe(&format!("{encrypt} --encoding {encoding}"), &message);
                assert!(desk.pipe("sm2 decrypt -k a-pkcs8.pem", &encrypted) == message);
            }
        }
    }
}

#[test]
fn a_ciphertext_too_large_to_hold_is_checked_before_any_of_it_is_released() {
    let (desk, message) = (Desk::new(), noise(1 << 20).repeat(65));
    let mut encrypted = desk.pipe("sm2 encrypt -r a-pub.pem", &message);
    assert!(desk.pipe("sm2 decrypt -k a-pkcs8.pem", &encrypted) == message);
    encrypted[65 << 20] ^= 1;
    desk.write("changed", encrypted);
    desk.refuses("sm2 decrypt -k a-pkcs8.pem changed", 1, "changed");
}

#[test]
fn a_signature_under_another_id_fails_and_says_so() {
    let desk = Desk::new();
    let verify = "sm2 verify -k a-pub.pem text.txt -s";
    desk.refuses(&format!("{verify} sig-openssl-no-id.der"), 1, "use --id ''");
    desk.refuses(&format!("{verify} sig-openssl-default-id.der --id bob"), 1, "the default id");
    desk.refuses(&format!("{verify} sig-gmssl.der"), 1, "does not match");
    desk.refuses(&format!("{verify} text.txt"), 1, "not an SM2 signature");
    for form in ["--layout raw", "--layout raw --encoding hex", "--encoding base64"] {
        desk.run(&format!("sm2 sign -k a-pkcs8.pem --id 尺素 {form} text.txt -o signature"));
        desk.run(&format!("{verify} signature --id 尺素"));
    }
}

#[test]
fn an_id_may_be_any_bytes() {
    let (desk, verify) = (Desk::new(), "sm2 verify -k a-pub.pem text.txt -s");
    desk.run(&format!(
        "{verify} sig-openssl-default-id.der --id-hex {}",
        hex::encode("1234567812345678")
    ));
    desk.run("sm2 sign -k a-pkcs8.pem --id-hex d6d0cec4 text.txt -o gbk");
    desk.refuses(&format!("{verify} gbk --id 中文"), 1, "does not match");
    desk.refuses(&format!("{verify} gbk --id-hex d6d"), 2, "--id-hex takes hex");
    #[cfg(unix)]
    {
        let id = bstr::ByteSlice::to_os_str(&b"\xd6\xd0\xce\xc4"[..]).unwrap();
        crate::succeeds(desk.command(&format!("{verify} gbk --id")).arg(id), &[]);
    }
}

#[test]
fn a_line_end_after_a_raw_ciphertext_is_passed_over() {
    let desk = Desk::new();
    for (layout, message) in [("c1c3c2", noise(40)), ("c1c2c3", noise(1_100_000))] {
        let encrypted = desk.pipe(&format!("sm2 encrypt -r a-pub.pem --layout {layout}"), &message);
        assert!(
            desk.pipe("sm2 decrypt -k a-pkcs8.pem", &[&encrypted[..], b"\n"].concat()) == message
        );
    }
}

/// We made the `gmsm-` fixtures with Go's `emmansun/gmsm` 0.44.
#[test]
fn gcm_and_signed_envelopes_open() {
    let (desk, decrypt) = (Desk::new(), "sm2 decrypt -k gmsm-gcm-key.der");
    let signed = feed(&mut desk.command(decrypt), &desk.read("gmsm-signed-envelope.der"));
    assert!(signed.status.success() && signed.stdout == desk.read("text.txt"));
    assert!(String::from_utf8_lossy(&signed.stderr).contains("signature was not checked"));
    let mut envelope = desk.read("gmsm-gcm-envelope.der");
    assert_eq!(desk.pipe(decrypt, &envelope), desk.read("text.txt"));
    *envelope.last_mut().unwrap() ^= 1;
    desk.write("changed", envelope);
    desk.refuses(&format!("{decrypt} changed"), 1, "envelope is damaged");
}

#[test]
fn mistakes_are_named() {
    let desk = Desk::new();
    desk.write("long.pem", format!("-----BEGIN PKCS7-----\n{}", "AAAA\n".repeat(300_000)));
    desk.refuses("sm2 decrypt -k a-pkcs8.pem long.pem", 1, "remove its BEGIN and END lines");
    desk.refuses("key public long.pem", 1, "over the limit of 1.00 MiB");
    desk.refuses("sm2 decrypt -k c-sec1.pem dec-openssl-der-long.der", 1, "another key");
    desk.refuses("sm2 decrypt -k c-sec1.pem dec-envelope-gmsm.der", 1, "another key");
    desk.refuses("sm2 decrypt -k c-sec1.pem long.txt", 1, "not an SM2 ciphertext");
    desk.refuses("sm2 encrypt -r a-pub.pem empty.txt", 1, "empty message");
    desk.refuses("sm2 encrypt -r a-pub.pem --no-prefix text.txt", 2, "--layout");
    desk.refuses("sm2 sign -k c-enveloped-for-a.der text.txt", 1, "key unwrap");
}
