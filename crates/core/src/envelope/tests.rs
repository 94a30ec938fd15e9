use rand::RngExt;

use super::*;
use crate::header::Kind;
use crate::ids::{ConversationId, MessageId};
use crate::testing::{Person, World};

fn seal_for(world: &mut World, from: &Person, to: &[&Person], message: &[u8]) -> Sealed {
    let header = Header {
        sender: from.credential.claim.address.clone(),
        device: from.keys.device,
        conversation: ConversationId([1; 16]),
        peer: None,
        standing: None,
        id: MessageId::random(&mut world.random),
        kind: Kind::Receipts,
        newcomers: Vec::new(),
    };
    let to: Vec<_> = to.iter().map(|person| person.keys.clone()).collect();
    seal(header, message, &from.sign, &to, &KeyCache::default(), &mut world.random).unwrap()
}

fn receive(bytes: &[u8], from: &Person, to: &Person) -> Result<(Vec<u8>, Ack), EnvelopeError> {
    let envelope = Envelope::read_checked(bytes)?;
    let opened = open_all(&[&envelope], to.keys.device, &to.decrypt).remove(0)?;
    let verified = opened.verify(&from.keys.sign, &KeyCache::default())?;
    Ok((verified.message().to_vec(), verified.ack()))
}

fn with_fresh_sc3(mut envelope: Envelope) -> Vec<u8> {
    for part in &mut envelope.recipients {
        part.sc3 = sc3(&sm3::digest(&envelope.sc1), &part.sc2);
    }
    envelope.to_wire()
}

#[test]
fn each_recipient_reads_the_message_and_has_its_own_ack() {
    let mut world = World::new(1);
    let [alice, bob, carol, eve] = ["alice", "bob", "carol", "eve"].map(|name| world.enrol(name));
    for _ in 0..20 {
        let length = world.random.random_range(0..3000);
        let message: Vec<u8> = (0..length).map(|_| world.random.random()).collect();
        let sealed = seal_for(&mut world, &alice, &[&bob, &carol], &message);
        let bytes = sealed.envelope.to_wire();
        assert_eq!(receive(&bytes, &alice, &bob), Ok((message.clone(), Ack::of(&sealed.salts[0]))));
        assert_eq!(receive(&bytes, &alice, &carol), Ok((message, Ack::of(&sealed.salts[1]))));
        assert_ne!(sealed.salts[0], sealed.salts[1]);
        assert_eq!(receive(&bytes, &alice, &eve), Err(EnvelopeError::NotForThisDevice));
    }
}

#[test]
fn no_changed_or_cut_envelope_opens() {
    let mut world = World::new(2);
    let [alice, bob] = ["alice", "bob"].map(|name| world.enrol(name));
    let bytes = seal_for(&mut world, &alice, &[&bob], b"hello").envelope.to_wire();
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1 << (at % 8);
        assert!(receive(&changed, &alice, &bob).is_err(), "byte {at}");
        assert!(receive(&bytes[..at], &alice, &bob).is_err(), "cut at {at}");
    }
}

#[test]
fn each_kind_of_change_has_its_own_error() {
    let mut world = World::new(3);
    let [alice, bob, mallory] = ["alice", "bob", "mallory"].map(|name| world.enrol(name));
    let genuine = seal_for(&mut world, &alice, &[&bob], b"hello").envelope;
    let refusal = |bytes: &[u8]| receive(bytes, &alice, &bob).unwrap_err();

    let mut changed = genuine.clone();
    changed.sc1[40] ^= 1;
    assert_eq!(refusal(&changed.to_wire()), EnvelopeError::Changed);
    assert_eq!(refusal(&with_fresh_sc3(changed)), EnvelopeError::ContentChanged);

    let mut changed = genuine.clone();
    changed.recipients[0].sc2[100] ^= 1;
    assert_eq!(refusal(&with_fresh_sc3(changed)), EnvelopeError::NotForThisDevice);

    let mut newer = genuine.to_wire();
    newer[0] = 2;
    assert_eq!(refusal(&newer), EnvelopeError::Malformed(Malformed::Version(2)));

    let posing = Person { sign: mallory.sign, ..alice.clone() };
    let forged = seal_for(&mut world, &posing, &[&bob], b"hello").envelope;
    assert_eq!(refusal(&forged.to_wire()), EnvelopeError::Forged);
}

#[test]
fn an_envelope_that_one_key_has_passed_is_still_forged_for_another() {
    let mut world = World::new(3);
    let [alice, bob] = ["alice", "bob"].map(|name| world.enrol(name));
    let envelope = seal_for(&mut world, &alice, &[&bob], b"hello").envelope;
    let opened = open_all(&[&envelope], bob.keys.device, &bob.decrypt).remove(0).unwrap();
    let passes = |who: &Person| opened.verify(&who.keys.sign, &KeyCache::default()).is_ok();
    assert_eq!([&bob, &bob, &alice, &bob, &alice].map(passes), [false, false, true, false, true]);
}

#[test]
fn a_receiver_cannot_put_other_content_under_anothers_ack() {
    let mut world = World::new(4);
    let [alice, bob] = ["alice", "bob"].map(|name| world.enrol(name));
    let first = seal_for(&mut world, &alice, &[&bob], b"pay 1");
    let second = seal_for(&mut world, &alice, &[&bob], b"pay 2");
    let plain_of = |sealed: &Sealed| {
        sm4::Gcm::new(&sealed.key).open(&ZERO_NONCE, &[1], &sealed.envelope.sc1).unwrap()
    };
    let mut edited = plain_of(&first);
    *edited.last_mut().unwrap() = b'9';

    for plain in [plain_of(&second), edited] {
        let sc1 = encrypt_sc1(&first.key, &plain).unwrap();
        let swapped = with_fresh_sc3(Envelope { sc1, ..first.envelope.clone() });
        assert_eq!(receive(&swapped, &alice, &bob), Err(EnvelopeError::ContentSwapped));
    }
}

#[test]
fn an_envelope_past_the_limit_is_refused() {
    let envelope = Envelope { version: V1, sc1: vec![0; MAX_SC1_BYTES + 1], recipients: vec![] };
    assert_eq!(Envelope::read_checked(&envelope.to_wire()), Err(EnvelopeError::TooLarge));
}
