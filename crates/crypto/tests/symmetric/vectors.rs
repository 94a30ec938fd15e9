//! The known answers in `tests/vectors`.

use chisu_crypto::sm3;
use chisu_crypto::sm4::{self, Mode, Padding, XtsStandard};
use serde_json::Value;

#[test]
fn sm3_digests() {
    for case in cases(include_str!("../vectors/sm3.json")) {
        let message = case.bytes("message").repeat(case.number("repeat").unwrap_or(1));
        case.check("digest", &sm3::digest(&message));
    }
}

#[test]
fn hmac() {
    for case in cases(include_str!("../vectors/hmac-sm3.json")) {
        case.check(
            "mac",
            &sm3::Hmac::new(&case.bytes("key")).chain(case.bytes("message")).finalize(),
        );
    }
}

#[test]
fn sm2_kdf() {
    for case in cases(include_str!("../vectors/sm2-kdf.json")) {
        let mut output = vec![0xaa; case.number("length").unwrap()];
        sm3::kdf(&case.bytes("z"), &mut output).unwrap();
        case.check("output", &output);
    }
}

#[test]
fn gcm() {
    for case in cases(include_str!("../vectors/sm4-gcm.json")) {
        let (gcm, nonce, aad) =
            (sm4::Gcm::new(&case.array("key")), case.bytes("nonce"), case.bytes("aad"));
        let mut buffer = case.bytes("plaintext");
        let tag = gcm.seal_in_place(&nonce, &aad, &mut buffer).unwrap();
        case.check("ciphertext", &buffer);
        case.check("tag", &tag[..case.bytes("tag").len()]);
        gcm.open_in_place(&nonce, &aad, &mut buffer, &tag).unwrap();
        case.check("plaintext", &buffer);
    }
}

#[test]
fn ccm() {
    for case in cases(include_str!("../vectors/sm4-ccm.json")) {
        let ccm = sm4::Ccm::new(&case.array("key")).with_tag_len(case.bytes("tag").len()).unwrap();
        let (nonce, aad) = (case.bytes("nonce"), case.bytes("aad"));
        let sealed = ccm.seal(&nonce, &aad, &case.bytes("plaintext")).unwrap();
        assert_eq!(
            sealed,
            [case.bytes("ciphertext"), case.bytes("tag")].concat(),
            "{}",
            case.text("name")
        );
        case.check("plaintext", &ccm.open(&nonce, &aad, &sealed).unwrap());
    }
}

#[test]
fn one_block() {
    check_blocks(|iterations| iterations == 1);
}

/// On its own, so that a run under a slow emulator can skip it.
#[test]
fn one_block_a_million_times() {
    check_blocks(|iterations| iterations > 1);
}

fn check_blocks(wanted: fn(usize) -> bool) {
    let mut cases = cases(include_str!("../vectors/sm4-block.json"));
    cases.retain(|case| wanted(case.number("iterations").unwrap()));
    assert!(!cases.is_empty());
    for case in cases {
        let (cipher, mut block) = (sm4::Sm4::new(&case.array("key")), case.array("plaintext"));
        let mut before = block;
        for _ in 0..case.number("iterations").unwrap() {
            before = block;
            cipher.encrypt_block(&mut block);
        }
        case.check("ciphertext", &block);
        cipher.decrypt_block(&mut block);
        assert_eq!(block, before);
    }
}

#[test]
fn classic_modes() {
    for case in cases(include_str!("../vectors/sm4-modes.json")) {
        let padding = if case.text("padding") == "pkcs7" { Padding::Pkcs7 } else { Padding::None };
        let mode = match case.text("mode") {
            "ecb" => Mode::Ecb(padding),
            "cbc" => Mode::Cbc(case.array("iv"), padding),
            "ctr" => Mode::Ctr(case.array("iv")),
            "cfb" => Mode::Cfb(case.array("iv")),
            "ofb" => Mode::Ofb(case.array("iv")),
            other => panic!("unknown mode {other}"),
        };
        case.check(
            "ciphertext",
            &sm4::encrypt(&case.array("key"), mode, &case.bytes("plaintext")).unwrap(),
        );
        case.check(
            "plaintext",
            &sm4::decrypt(&case.array("key"), mode, &case.bytes("ciphertext")).unwrap(),
        );
    }
}

#[test]
fn xts() {
    for case in cases(include_str!("../vectors/sm4-xts.json")) {
        let standard =
            if case.text("standard") == "gb" { XtsStandard::Gb } else { XtsStandard::Ieee };
        let (xts, mut unit) =
            (sm4::Xts::new(&case.array("key"), standard), case.bytes("plaintext"));
        xts.encrypt(&case.array("tweak"), &mut unit).unwrap();
        case.check("ciphertext", &unit);
        xts.decrypt(&case.array("tweak"), &mut unit).unwrap();
        case.check("plaintext", &unit);
    }
}

struct Case(Value);

fn cases(json: &str) -> Vec<Case> {
    let cases: Vec<Value> = serde_json::from_str(json).unwrap();
    assert!(!cases.is_empty());
    cases.into_iter().map(Case).collect()
}

impl Case {
    fn text(&self, field: &str) -> &str {
        self.0[field].as_str().unwrap()
    }

    fn bytes(&self, field: &str) -> Vec<u8> {
        hex::decode(self.text(field)).unwrap()
    }

    fn array<const N: usize>(&self, field: &str) -> [u8; N] {
        self.bytes(field).try_into().unwrap()
    }

    fn number(&self, field: &str) -> Option<usize> {
        self.0[field].as_u64().map(|number| number as usize)
    }

    #[track_caller]
    fn check(&self, field: &str, actual: &[u8]) {
        assert_eq!(hex::encode(actual), self.text(field), "{field} of {}", self.text("name"));
    }
}
