//! A relay, or the other party, that lies. Each lie has its own refusal, and costs no message.

use std::sync::{Arc, Mutex, mpsc};

use chisu_client::{Client, Rejection, Status, Trace};
use chisu_core::account::Listing;
use chisu_core::codec::Wire;
use chisu_core::envelope::{self, Ack, Envelope, EnvelopeError};
use chisu_core::environment::Random;
use chisu_core::header::{Header, Kind};
use chisu_core::ids::{ConversationId, DeviceId, MessageId};
use chisu_core::payload::{Outcome, Receipt};
use chisu_crypto::sm2::SecretKey;
use chisu_crypto::sm3;
use chisu_link::proto::mail::Item;
use chisu_link::proto::{LookupRequest, SubmitRequest};
use chisu_link::{Refusal, Reply};

use crate::world::*;

/// What Bob makes of a message that `change` has been at, after which the retry must bring it.
fn refusal_of(change: fn(&mut Envelope)) -> Vec<Rejection> {
    let (world, mut alice, mut bob) = World::talking();
    alice.send("bob", &["genuine"]);
    bob.tap.edit_next_mail(move |mail| {
        let Some(Item::Envelope(bytes)) = &mut mail[0].item else { panic!("not an envelope") };
        let mut envelope = Envelope::from_wire(bytes).unwrap();
        change(&mut envelope);
        *bytes = envelope.to_wire();
    });
    let rejected = bob.sync().rejected;
    assert_eq!(bob.news(), [""; 0]);
    world.clock.advance(DAY);
    settle([&mut alice, &mut bob]);
    assert_eq!(bob.news(), ["genuine"]);
    rejected
}

fn recompute_sc3(envelope: &mut Envelope) {
    let part = &mut envelope.recipients[0];
    part.sc3 = envelope::sc3(&sm3::digest(&envelope.sc1), &part.sc2);
}

#[test]
fn a_changed_envelope_is_refused_with_or_without_a_new_sc3() {
    assert_eq!(refusal_of(|envelope| envelope.sc1[40] ^= 1), [EnvelopeError::Changed.into()]);
    let sc1 = refusal_of(|envelope| {
        envelope.sc1[40] ^= 1;
        recompute_sc3(envelope);
    });
    assert_eq!(sc1, [EnvelopeError::ContentChanged.into()]);
    let sc2 = refusal_of(|envelope| {
        envelope.recipients[0].sc2[100] ^= 1;
        recompute_sc3(envelope);
    });
    assert_eq!(sc2, [EnvelopeError::NotForThisDevice.into()]);
}

#[test]
fn a_replayed_envelope_is_refused_even_after_a_restart() {
    let (world, mut alice, mut bob) = World::talking();
    alice.send("bob", &["pay 100"]);
    let (recorder, recording) = mpsc::channel();
    bob.tap.edit_next_mail(move |mail| recorder.send(mail[0].item.clone()).unwrap());
    bob.sync();
    drop(bob);

    let Ok(Some(Item::Envelope(recorded))) = recording.try_recv() else { panic!("no envelope") };
    submit(&alice, recorded).unwrap();
    let mut bob = world.open("bob");
    assert_eq!(bob.sync().rejected, [Rejection::Replayed]);
    assert_eq!(bob.news(), ["pay 100"]);
}

fn submit(via: &Person, envelope: Vec<u8>) -> Result<(), chisu_link::LinkError> {
    let request = SubmitRequest { envelopes: vec![envelope], counter: 0 };
    via.tap.last().connection.call(request).map(drop)
}

/// Seals anything to `to`, as anybody who can read the directory can.
fn forge(via: &Person, to: &str, header: Header, message: &[u8], signer: &SecretKey) -> Envelope {
    let link = via.tap.last();
    let listed =
        link.connection.call(LookupRequest { addresses: vec![address(to).to_string()] }).unwrap();
    let keys = Listing::from_wire(&listed.answers[0].listing).unwrap().devices[0]
        .credential
        .verify(&link.relay.domain);
    let (cache, mut random) = (Default::default(), Random::system());
    envelope::seal(header, message, signer, &[keys.unwrap()], &cache, &mut random).unwrap().envelope
}

/// Alice sends Bob a message. Returns its header, as Bob's device saw it.
fn observed_header(world: &World, alice: &mut Person) -> Header {
    alice.send("bob", &["observed"]);
    let (seen, mut options) = (Arc::new(Mutex::new(None)), world.client_options(&Tap::default()));
    let slot = seen.clone();
    options.observer = Some(Arc::new(move |trace| {
        if let Trace::Opened { opened, .. } = trace {
            *slot.lock().unwrap() = Some(opened.unverified_header().clone());
        }
    }));
    Client::open(&world.path("bob"), PASSPHRASE, options).unwrap().sync().unwrap();
    seen.lock().unwrap().take().unwrap()
}

#[test]
fn a_forged_envelope_is_refused() {
    let (world, mut alice, mut bob) = World::talking();
    let (mallory, mut random) = (world.join("mallory"), Random::system());
    let genuine =
        Header { id: MessageId::random(&mut random), ..observed_header(&world, &mut alice) };
    let [own_key, alices_key] = [&mallory, &alice].map(|person| person.tap.last().key.unwrap());
    let other_device = Header { device: DeviceId::random(&mut random), ..genuine.clone() };
    let elsewhere = Header { conversation: ConversationId::random(&mut random), ..genuine.clone() };
    for (header, key, expected) in [
        (genuine, &own_key, EnvelopeError::Forged.into()),
        (other_device, &own_key, Rejection::UnknownSender),
        (elsewhere, &alices_key, Rejection::OtherConversation),
    ] {
        submit(&mallory, forge(&mallory, "bob", header, b"pay Mallory", key).to_wire()).unwrap();
        assert_eq!(bob.sync().rejected, [expected]);
    }
    assert_eq!(bob.news(), ["observed"]);
}

#[test]
fn a_forged_ack_delivers_nothing() {
    let (world, mut alice, bob) = World::talking();
    let message = observed_header(&world, &mut alice);
    let id = alice.history(&address("bob")).last().unwrap().unwrap().id;
    alice.tap.edit_next_mail(Vec::clear);
    alice.sync();

    let receipts =
        vec![Receipt { message: id, outcome: Outcome::Stored(Ack(sm3::digest(b"a guess"))) }]
            .to_wire();
    let (sender, peer) = (address("bob"), Some(address("alice")));
    let header = Header { sender, peer, device: bob.device_id(), kind: Kind::Receipts, ..message };
    let stranger = SecretKey::generate(&mut Random::system());
    for (key, expected) in [
        (stranger, EnvelopeError::Forged.into()),
        (bob.tap.last().key.unwrap(), Rejection::ForgedAck),
    ] {
        submit(&bob, forge(&bob, "alice", header.clone(), &receipts, &key).to_wire()).unwrap();
        assert_eq!(alice.sync().rejected, [expected]);
        assert_eq!(alice.status(id).unwrap(), Status::Sent);
    }
}

#[test]
fn the_relay_checks_sc3_too() {
    let (world, mut alice, _bob) = World::talking();
    let header = observed_header(&world, &mut alice);
    let mut envelope = forge(&alice, "bob", header, b"", &alice.tap.last().key.unwrap());
    envelope.sc1[0] ^= 1;
    assert_eq!(submit(&alice, envelope.to_wire()), Err(Refusal::EnvelopeChanged.into()));
}

#[test]
fn a_relay_cannot_put_another_key_package_in_a_conversation() {
    let (world, mut alice, mut bob) = World::with_alice_and_bob();
    let mallory = world.join("mallory").device_id();
    alice.tap.set(move |mut request, forward| {
        if let chisu_link::Request::Claim(claim) = &mut request {
            claim.devices = vec![mallory.to_wire()];
        }
        forward(request)
    });
    alice.queue("bob", &["secret"]);
    assert_eq!(alice.sync().delayed[&chat("bob")], chisu_client::Delay::BadKeyPackage);
    assert_eq!(world.rows("body"), 0);

    alice.tap.clear();
    settle([&mut alice, &mut bob]);
    assert_eq!(bob.news(), ["secret"]);
}

#[test]
fn a_changed_slot_is_refused_and_the_conversation_restarts() {
    let (world, mut alice, mut bob) = World::talking();
    world.clock.advance(7 * DAY);
    alice.send("bob", &["after a refresh"]);
    bob.tap.set(|request, forward| {
        let mut reply = forward(request)?;
        if let Reply::ReadSlot(slot) = &mut reply {
            slot.content.reverse();
        }
        Ok(reply)
    });
    assert!(bob.sync().rejected.contains(&Rejection::BadCommit));
    bob.tap.clear();
    settle([&mut alice, &mut bob]);
    assert_eq!(bob.texts_from("alice"), ["hello", "after a refresh"]);
    assert_eq!(alice.news(), ["<restarted>"]);
}
