//! The known answers in `tests/vectors`.

use chisu_crypto::{sm3, sm4};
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
