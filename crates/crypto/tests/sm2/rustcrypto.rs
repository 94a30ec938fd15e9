//! Agreement with RustCrypto's `sm2`, an independent implementation, on seeded input.

use crate::support::seeded;
use chisu_crypto::sm2::{DEFAULT_ID, PreparedKey, PublicKey, SecretKey, Signature};
use rand::{Rng, RngExt};
use signature::{Keypair, RandomizedSigner, Signer, Verifier};
use sm2::elliptic_curve::{point::AffineCoordinates, sec1::ToSec1Point};
use sm2::{dsa, pke};

#[test]
fn each_accepts_what_the_other_makes() {
    let rng = &mut seeded(32918);
    for round in 0..40 {
        let (ours, peer) = (SecretKey::generate(rng), *SecretKey::generate(rng).public_key());
        let theirs = sm2::SecretKey::from_slice(&*ours.to_bytes()).unwrap();
        let compressed = theirs.public_key().to_sec1_point(true);
        assert_eq!(ours.public_key().to_compressed(), compressed.as_bytes());
        assert_eq!(PublicKey::from_bytes(compressed.as_bytes()).as_ref(), Ok(ours.public_key()));

        let their_peer = sm2::PublicKey::from_sec1_bytes(&peer.to_bytes()).unwrap();
        let shared = (their_peer.to_projective() * *theirs.to_nonzero_scalar()).to_affine();
        assert_eq!(ours.diffie_hellman(&peer)[..], shared.x()[..]);

        let (id, mut message) = ("尺素".repeat(round), vec![0; rng.random_range(4..2000)]);
        rng.fill_bytes(&mut message);
        let signer = dsa::SigningKey::new(&id, &theirs).unwrap();
        let signature = ours.sign(id.as_bytes(), &message, rng).unwrap().to_bytes();
        signer
            .verifying_key()
            .verify(&message, &dsa::Signature::from_slice(&signature).unwrap())
            .unwrap();
        let signature: dsa::Signature = signer.sign(&message);
        let signature = Signature::from_bytes(&signature.to_bytes()).unwrap();
        assert_eq!(ours.public_key().verify(id.as_bytes(), &message, &signature), Ok(()));

        let receiver =
            pke::DecryptingKey::new_with_mode(theirs.to_nonzero_scalar(), pke::Mode::C1C3C2);
        assert_eq!(
            receiver.decrypt(&ours.public_key().encrypt(&message, rng).unwrap()).unwrap(),
            message
        );
        let ciphertext = receiver.encrypting_key().encrypt(rng, &message).unwrap();
        assert_eq!(*ours.decrypt(&ciphertext).unwrap(), message);
    }
}

#[test]
fn the_signature_traits_use_the_default_id() {
    let key = SecretKey::generate(&mut seeded(1));
    let fixed: Signature = key.try_sign(b"text").unwrap();
    let random: Signature = key.sign_with_rng(&mut seeded(2), b"text");
    assert_eq!(key.try_sign(b"text").unwrap(), fixed);
    assert_ne!(random, fixed);
    let verifiers: [&dyn Verifier<Signature>; 2] =
        [&key.verifying_key(), &PreparedKey::new(key.public_key())];
    for signature in [fixed, random] {
        assert_eq!(key.public_key().verify(DEFAULT_ID, b"text", &signature), Ok(()));
        for verifier in verifiers {
            assert!(verifier.verify(b"text", &signature).is_ok());
            assert!(verifier.verify(b"TEXT", &signature).is_err());
        }
    }
}
