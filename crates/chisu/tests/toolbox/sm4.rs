//! `sm4`.

use chisu_crypto::sm4::{self, Ccm, Gcm, Mode, Padding, Xts, XtsStandard};

use crate::{Desk, noise};

const KEY: &[u8; 16] = b"sixteen letters!";

/// The counter carries out of its low 64 bits within the first batch.
const IV: [u8; 16] = (u64::MAX as u128 - 9).to_be_bytes();

#[test]
fn each_mode_streams_what_the_library_gives_in_one_piece() {
    let (desk, iv) = (Desk::new(), hex::encode(IV));
    desk.write("key", [&KEY[..], b"\r\n"].concat());
    let wide_key = [&KEY[..], &IV].concat();
    for len in [17, (1 << 20) - 16, 1 << 20, (1 << 20) + 7] {
        let message = noise(len);
        let classic = |mode| sm4::encrypt(KEY, mode, &message).unwrap();
        let mut unit = message.clone();
        Xts::new(wide_key[..].try_into().unwrap(), XtsStandard::Gb)
            .encrypt(&IV, &mut unit)
            .unwrap();
        for (options, expected) in [
            ("ecb --key-file key".into(), classic(Mode::Ecb(Padding::Pkcs7))),
            (format!("cbc --key-file key --iv {iv}"), classic(Mode::Cbc(IV, Padding::Pkcs7))),
            (format!("ctr --key-file key --iv {iv}"), classic(Mode::Ctr(IV))),
            (format!("cfb --key-file key --iv {iv}"), classic(Mode::Cfb(IV))),
            (format!("ofb --key-file key --iv {iv}"), classic(Mode::Ofb(IV))),
            (
                format!("gcm --key-file key --iv {iv} --aad 61"),
                Gcm::new(KEY).seal(&IV, b"a", &message).unwrap(),
            ),
            (
                format!("ccm --key-file key --iv {}", &iv[..24]),
                Ccm::new(KEY).seal(&IV[..12], b"", &message).unwrap(),
            ),
            (format!("xts --key {} --iv {iv}", hex::encode(&wide_key)), unit),
        ] {
            assert!(
                desk.pipe(&format!("sm4 encrypt --mode {options}"), &message) == expected,
                "{options}"
            );
            assert!(
                desk.pipe(&format!("sm4 decrypt --mode {options}"), &expected) == message,
                "{options}"
            );
        }
    }
}

#[test]
fn a_wrong_key_releases_nothing_where_that_can_be_known() {
    let (desk, iv) = (Desk::new(), hex::encode(IV));
    desk.write("message", noise(3_000_000));
    for (mode, words) in [(format!("cbc --iv {iv}"), "padding"), (format!("gcm --iv {iv}"), "tag")]
    {
        desk.run(&format!(
            "sm4 encrypt --mode {mode} --key {} message -o encrypted",
            hex::encode(KEY)
        ));
        desk.refuses(&format!("sm4 decrypt --mode {mode} --key {iv} encrypted"), 1, words);
    }
    desk.refuses(
        "sm4 decrypt --mode cbc --openssl --no-pbkdf2 sm4-openssl-pbkdf2.bin",
        1,
        "--no-pbkdf2",
    );
}

#[test]
fn nothing_is_guessed() {
    let (desk, key) = (Desk::new(), hex::encode(KEY));
    for (line, code, words) in [
        ("decrypt --mode ecb --key # sm4-sm-crypto.hex", 1, "--encoding hex"),
        ("decrypt --mode ecb --key # sm4-hutool.b64", 1, "--encoding base64"),
        ("decrypt --mode ecb --key # --encoding hex sm4-hutool.b64", 1, "hex text"),
        ("decrypt --mode ecb --key # sm4-openssl-pbkdf2.bin", 1, "--openssl"),
        ("decrypt --mode ecb --key # empty.txt", 1, "too short"),
        ("decrypt --mode cbc --openssl sm4-ctr.bin", 1, "Salted__"),
        ("decrypt --mode cbc --openssl --salt-length 0 sm4-openssl-pbkdf2.bin", 1, "has a salt"),
        ("decrypt --mode ecb --openssl --salt-length 0 sm4-hutool.b64", 1, "--encoding base64"),
        ("encrypt --mode cbc --openssl --salt-length 17", 2, "--salt-length"),
        ("encrypt --mode cbc --openssl --salt-length 16 --no-pbkdf2", 2, "ignores -saltlen"),
        ("encrypt --mode ecb --key # --padding none text.txt", 1, "--padding pkcs7"),
        ("encrypt --mode ecb --key-file text.txt", 1, "holds no key"),
        ("encrypt --key #", 2, "--mode"),
        ("encrypt --mode cbc --key #", 2, "--iv"),
        ("encrypt --mode ecb --key # --iv #", 2, "no IV"),
        ("encrypt --mode ecb --key 1234567812345678", 2, "32 hex digits"),
        ("encrypt --mode ctr --key # --iv # --aad 00", 2, "--aad"),
        ("encrypt --mode ctr --key # --iv # --padding pkcs7", 2, "--padding"),
        ("encrypt --mode gcm --openssl", 2, "openssl enc"),
    ] {
        desk.refuses(&format!("sm4 {}", line.replace('#', &key)), code, words);
    }
}
