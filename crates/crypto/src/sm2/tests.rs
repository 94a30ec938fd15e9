//! What needs a chosen nonce, which the public interface never allows.

#[allow(dead_code)]
#[path = "../../tests/sm2/support.rs"]
mod support;

use super::certificateless::issue_with;
use super::curve::{self, Scalar};
use super::{PublicKey, SecretKey, Signature};
use support::{CERTIFICATELESS, Case, SIGN};

#[test]
fn signatures_match_the_vectors() {
    for (file, key) in [(SIGN, "private_key"), (CERTIFICATELESS, "d_a")] {
        for case in Case::all(file) {
            let signature =
                sign(&case.secret(key), &case.array("e"), &Scalar::reduce(&case.array("k")));
            assert_eq!(signature.unwrap().to_bytes()[..], case.joined(&["r", "s"]));
        }
    }
}

#[test]
fn partial_keys_match_the_vectors() {
    for case in Case::all(CERTIFICATELESS) {
        let w = Scalar::reduce(&case.array("w"));
        let partial =
            issue_with(&case.secret("ms"), &case.bytes("id"), &case.public("u_a"), &w).unwrap();
        assert_eq!((*partial.w(), *partial.t_bytes()), (case.public("w_a"), case.array("t_a")));
    }
}

#[test]
fn a_nonce_that_makes_r_or_s_degenerate_is_refused() {
    let (key, k) = (SecretKey::from_bytes(&[1; 32]).unwrap(), Scalar::reduce(&[2; 32]));
    let zero = Scalar::reduce(&[0; 32]);
    let sign_with_r = |r: &Scalar| sign(&key, &(r - &x_of(&k)).to_bytes(), &k);
    assert!(sign_with_r(&Scalar::ONE).is_some());
    assert_eq!(sign_with_r(&zero), None);
    assert_eq!(sign_with_r(&(&zero - &k)), None);
    assert_eq!(sign_with_r(&(&k * &key.scalar().invert())), None, "s is zero");
}

/// With a chosen digest, the two halves of a verification can be made equal or opposite.
#[test]
fn verification_handles_a_doubling_and_refuses_infinity() {
    let key = SecretKey::from_bytes(&[1; 32]).unwrap();
    let (zero, t) = (Scalar::reduce(&[0; 32]), Scalar::reduce(&[3; 32]));
    let td = &t * key.scalar();
    let verify = |s: &Scalar, t: &Scalar, x: &Scalar| {
        let r = t - s;
        key.public_key().verify_digest(&(&r - x).to_bytes(), &Signature::reveal(&r, s)).is_ok()
    };
    assert!(verify(&td, &t, &x_of(&(&td + &td))));
    assert!(!verify(&(&zero - &td), &t, &zero));
    assert!(!verify(&td, &zero, &x_of(&td)), "with t = 0 the key plays no part");
}

fn sign(key: &SecretKey, digest: &[u8; 32], k: &Scalar) -> Option<Signature> {
    key.finish_signature(digest, k, &curve::mul_base(k).to_affine())
}

fn x_of(k: &Scalar) -> Scalar {
    Scalar::reduce(&curve::mul_base(k).to_affine().x.to_bytes())
}
