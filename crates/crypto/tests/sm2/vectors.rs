//! The standards' worked examples. Those that fix a hedged nonce are unit tests of the crate.

use crate::support::{CERTIFICATELESS, Case, ENCRYPT, EXCHANGE, Replay, SIGN, seeded};
use chisu_crypto::sm2::certificateless::{self, PartialKey};
use chisu_crypto::sm2::exchange::{Initiator, Parties, Responder};
use chisu_crypto::sm2::{PreparedKey, PublicKey, Signature, batch};

#[test]
fn signatures() {
    for case in Case::all(SIGN) {
        let (key, public) = (case.secret("private_key"), case.public("public_key"));
        let (id, message) = (case.bytes("id"), case.bytes("message"));
        assert_eq!(*key.public_key(), public);
        assert_eq!(PublicKey::from_bytes(&public.to_compressed()), Ok(public));
        assert_eq!(public.identity_hash(&id).unwrap()[..], case.bytes("z"));
        assert_eq!(public.hasher(&id).unwrap().chain(&message).finalize()[..], case.bytes("e"));

        let signature = Signature::from_bytes(&case.joined(&["r", "s"])).unwrap();
        assert_eq!(signature.to_der(), case.bytes("der"));
        assert_eq!(Signature::from_der(&case.bytes("der")), Ok(signature));
        let fresh = key.sign(&id, &message, &mut seeded(1)).unwrap();
        for signature in [&signature, &fresh] {
            assert_eq!(public.verify(&id, &message, signature), Ok(()));
            assert_eq!(PreparedKey::new(&public).verify(&id, &message, signature), Ok(()));
            assert_eq!(batch::verify(&[(&public, &id, &message, signature)]), [Ok(())]);
        }
    }
}

#[test]
fn encryption() {
    for case in Case::all(ENCRYPT) {
        let (key, public) = (case.secret("private_key"), case.public("public_key"));
        let (message, expected) = (case.bytes("message"), case.joined(&["c1", "c3", "c2"]));
        let k = &mut Replay::new(case.bytes("k"));
        assert_eq!(public.encrypt(&message, k).unwrap(), expected);
        assert_eq!(PreparedKey::new(&public).encrypt(&message, k).unwrap(), expected);
        assert_eq!(batch::encrypt(&[(&public, &message[..]); 9], k), vec![Ok(expected.clone()); 9]);
        assert_eq!(*key.decrypt(&expected).unwrap(), message);
        assert_eq!(batch::decrypt(&[(&key, &expected[..]); 9]), vec![Ok(message.into()); 9]);
        assert_eq!(key.diffie_hellman(&case.public("c1"))[..], case.bytes("x2"));
    }
}

#[test]
fn certificateless_keys() {
    for case in Case::all(CERTIFICATELESS) {
        let (id, master_public, half) =
            (case.bytes("id"), case.public("p_pub"), case.secret("d_a_prime"));
        let partial = PartialKey::from_parts(case.public("w_a"), &case.bytes("t_a")).unwrap();
        let key = certificateless::complete(&half, &partial, &id, &master_public).unwrap();
        assert_eq!(key.to_bytes()[..], case.bytes("d_a"));
        assert_eq!(
            certificateless::public_key(&master_public, &id, partial.w()),
            Ok(case.public("p_a"))
        );
        let signature = Signature::from_bytes(&case.joined(&["r", "s"])).unwrap();
        assert_eq!(key.public_key().verify_digest(&case.array("e"), &signature), Ok(()));

        let fresh =
            certificateless::issue(&case.secret("ms"), &id, half.public_key(), &mut seeded(2));
        assert!(certificateless::complete(&half, &fresh.unwrap(), &id, &master_public).is_ok());
    }
}

#[test]
fn key_exchange() {
    for case in Case::all(EXCHANGE) {
        let (a, b) = (case.secret("private_a"), case.secret("private_b"));
        let (id_a, id_b) = (case.bytes("id_a"), case.bytes("id_b"));
        let at_a = Parties { key: &a, id: &id_a, peer: b.public_key(), peer_id: &id_b };
        let at_b = Parties { key: &b, id: &id_b, peer: a.public_key(), peer_id: &id_a };
        for confirmed in [true, false] {
            let r_a = &mut Replay::new(case.bytes("ephemeral_private_a"));
            let r_b = &mut Replay::new(case.bytes("ephemeral_private_b"));
            let (initiator, point) = Initiator::start(&at_a, r_a).unwrap();
            assert_eq!(point, case.public("ephemeral_public_a"));
            let (responder, answer) = Responder::answer(&at_b, &point, r_b).unwrap();
            assert_eq!(answer.point, case.public("ephemeral_public_b"));
            assert_eq!(answer.confirmation, case.array("s_b"));
            let secrets = if confirmed {
                let (secret, confirmation) = initiator.finish(&answer).unwrap();
                assert_eq!(confirmation, case.array("s_a"));
                [secret, responder.finish(&confirmation).unwrap()]
            } else {
                [
                    initiator.finish_unconfirmed(&answer.point).unwrap(),
                    responder.finish_unconfirmed(),
                ]
            };
            for secret in secrets {
                let mut key = vec![0; case.bytes("key").len()];
                secret.derive(&mut key).unwrap();
                assert_eq!(key, case.bytes("key"));
            }
        }
    }
}
