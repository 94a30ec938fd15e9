//! What a relay refuses: callers who have not proved enough, and calls past its limits.
#![allow(clippy::unwrap_used)]

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use chisu_core::codec::{V1, Wire};
use chisu_core::envelope::{self, Envelope, Recipient, SC2_LEN};
use chisu_core::environment::Random;
use chisu_core::identity::{Claim, Credential, KeyUse, RelayCard, device_id};
use chisu_core::ids::{DeviceId, Route, SlotName};
use chisu_core::invitation::Invitation;
use chisu_core::limits::{MAX_BATCH, MAX_FRAME_BYTES, MAX_SC1_BYTES};
use chisu_crypto::sm2::certificateless::{self, PartialKey};
use chisu_crypto::sm2::{PublicKey, SecretKey};
use chisu_crypto::sm3;
use chisu_link::proto::{
    FetchRequest, FindRequest, HelloRequest, RedeemRequest, SubmitRequest, WriteSlotRequest,
};
use chisu_link::{Connection, LinkError, Refusal, Tcp, Transport};
use chisu_relay::{Options, Relay, Server};
use tempfile::TempDir;

#[test]
fn a_connection_without_a_key_can_only_redeem() {
    let domain = Domain::new();
    let alice = domain.enrol("alice");
    let keyless = Tcp.connect(&alice.card, None).unwrap();
    let hello =
        HelloRequest { credential: alice.credential.to_wire(), token: None, ..Default::default() };
    assert_eq!(refusal(keyless.call(hello)), Refusal::NotAuthenticated);
    assert_eq!(refusal(keyless.call(FindRequest::default())), Refusal::NotAuthenticated);
    let padded = RedeemRequest { token: vec![0; 2048], ..Default::default() };
    assert_eq!(refusal(keyless.call(padded)), Refusal::TooLarge);
}

#[test]
fn a_credential_counts_only_with_its_own_key_and_its_own_invitation() {
    let domain = Domain::new();
    let (alice, mallory) = (domain.enrol("alice"), domain.enrol("mallory"));
    let borrowed = Keys { credential: alice.credential.clone(), ..mallory };
    assert_eq!(refusal(borrowed.connect(None)), Refusal::WrongCredential);

    let (for_bob, for_carol) = (domain.invite("bob"), domain.invite("carol"));
    let [first, second] = [(); 2].map(|()| Keys::redeem(&for_bob));
    assert_eq!(refusal(first.connect(None)), Refusal::WrongCredential);
    assert_eq!(refusal(first.connect(Some(&for_carol))), Refusal::WrongCredential);
    first.connect(Some(&for_bob)).unwrap();
    assert_eq!(refusal(second.connect(Some(&for_bob))), Refusal::InvitationUsed);
}

#[test]
fn calls_past_the_limits_are_refused_whole() {
    let domain = Domain::new();
    let alice = domain.enrol("alice");
    let (link, to) = (alice.connect(None).unwrap(), [alice.device()]);
    let submit = |envelopes| link.call(SubmitRequest { envelopes, counter: 0 });
    let small = envelope(1, &to);
    for too_large in [
        vec![small.clone(), envelope(MAX_SC1_BYTES + 1, &to)],
        vec![small.clone(); MAX_BATCH + 1],
        vec![envelope(MAX_SC1_BYTES, &to); MAX_FRAME_BYTES / MAX_SC1_BYTES],
    ] {
        assert_eq!(refusal(submit(too_large)), Refusal::TooLarge);
    }
    assert_eq!(refusal(submit(vec![small, vec![1, 2, 3]])), Refusal::Malformed);
    assert_eq!(domain.rows("mail"), 0);
    assert_eq!(submit(vec![envelope(MAX_SC1_BYTES, &to)]).unwrap().skipped, []);
}

#[test]
fn sc1_is_stored_once_and_each_device_deletes_only_its_own_part() {
    let domain = Domain::new();
    let people = ["alice", "bob"].map(|name| domain.enrol(name));
    let [alice, bob] = people.each_ref().map(|keys| keys.connect(None).unwrap());
    let shared = envelope(100, &people.each_ref().map(Keys::device));
    alice.call(SubmitRequest { envelopes: vec![shared; 2], counter: 0 }).unwrap();
    assert_eq!((domain.rows("body"), domain.rows("mail")), (1, 2));

    let delete = vec![bob.call(FetchRequest::default()).unwrap().mail.remove(0).id];
    let deletion = FetchRequest { delete, ..Default::default() };
    for _ in 0..2 {
        assert_eq!(alice.call(deletion.clone()).unwrap().mail, []);
        assert_eq!((domain.rows("body"), domain.rows("mail")), (1, 1));
    }
    assert_eq!(bob.call(FetchRequest::default()).unwrap().mail.len(), 1);
    assert_eq!(bob.call(deletion).unwrap().mail, []);
    assert_eq!((domain.rows("body"), domain.rows("mail")), (0, 0));
}

#[test]
fn a_slot_keeps_its_first_content() {
    let domain = Domain::new();
    let slot = SlotName::random(&mut Random::system()).at(Route::to(domain.relay.domain()));
    for name in ["alice", "bob"] {
        let write =
            WriteSlotRequest { name: slot.to_wire(), content: name.into(), ..Default::default() };
        let slot = domain.enrol(name).connect(None).unwrap().call(write).unwrap();
        assert_eq!((&slot.content[..], &slot.writer[..]), (&b"alice"[..], "alice@example.org"));
    }
}

#[test]
fn bytes_that_are_not_tls_end_their_connection_alone() {
    let domain = Domain::new();
    let mut socket = TcpStream::connect(domain.server.address()).unwrap();
    socket.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    let mut alert = [0];
    socket.read_exact(&mut alert).unwrap();
    assert_eq!(alert, [21]);
    domain.enrol("alice");
}

struct Domain {
    server: Server,
    relay: Relay,
    _folder: TempDir,
}

impl Domain {
    fn new() -> Self {
        let (folder, name) = (TempDir::new().unwrap(), "example.org".parse().unwrap());
        let relay = Relay::found_or_open(folder.path(), &name, Options::default()).unwrap();
        Self { server: relay.listen(Some("127.0.0.1:0"), &[]).unwrap(), relay, _folder: folder }
    }

    fn invite(&self, name: &str) -> Invitation {
        self.relay.invite(&name.parse().unwrap(), Duration::from_hours(1)).unwrap()
    }

    fn enrol(&self, name: &str) -> Keys {
        let invitation = self.invite(name);
        let keys = Keys::redeem(&invitation);
        keys.connect(Some(&invitation)).unwrap();
        keys
    }

    fn rows(&self, table: &str) -> usize {
        self.relay.dump().unwrap().iter().find(|found| found.name == table).unwrap().rows.len()
    }
}

/// As much of a device as a relay can see.
struct Keys {
    card: RelayCard,
    credential: Credential,
    sign: SecretKey,
}

impl Keys {
    fn redeem(invitation: &Invitation) -> Self {
        let (card, random) = (invitation.relay.clone(), &mut Random::system());
        let (device, half) =
            (DeviceId::random(random).at(card.domain.route()), SecretKey::generate(random));
        let point = half.public_key().to_bytes().to_vec();
        let request = RedeemRequest {
            token: invitation.token.to_wire(),
            device: device.to_wire(),
            sign_point: point.clone(),
            decrypt_point: point,
        };
        let reply = Tcp.connect(&card, None).unwrap().call(request).unwrap();
        let address = format!("{}@example.org", reply.name).parse().unwrap();
        let issued = reply.sign.unwrap();
        let w = PublicKey::from_bytes(&issued.w).unwrap();
        let (partial, id) = (
            PartialKey::from_parts(w, &issued.t).unwrap(),
            device_id(KeyUse::Sign, &address, device),
        );
        let sign = certificateless::complete(&half, &partial, &id, &card.domain.master).unwrap();
        let account_key = *half.public_key();
        let claim = Claim { version: V1, address, device, sign_w: w, decrypt_w: w, account_key };
        Self { credential: claim.sign(&card.domain, &half, random), card, sign }
    }

    fn connect(&self, invitation: Option<&Invitation>) -> Result<Arc<dyn Connection>, LinkError> {
        let connection = Tcp.connect(&self.card, Some(&self.sign))?;
        let token = invitation.map(|invitation| invitation.token.to_wire());
        connection.call(HelloRequest {
            credential: self.credential.to_wire(),
            token,
            ..Default::default()
        })?;
        Ok(connection)
    }

    fn device(&self) -> DeviceId {
        self.credential.claim.device
    }
}

/// Random bytes under a good SC3, which is all that a relay can check.
fn envelope(length: usize, devices: &[DeviceId]) -> Vec<u8> {
    let sc1 = vec![0; length];
    let part = |&device| {
        let sc2 = Random::system().bytes::<SC2_LEN>();
        Recipient { device, sc2, sc3: envelope::sc3(&sm3::digest(&sc1), &sc2) }
    };
    Envelope { version: V1, recipients: devices.iter().map(part).collect(), sc1 }.to_wire()
}

#[track_caller]
fn refusal<T>(answer: Result<T, LinkError>) -> Refusal {
    match answer.err().unwrap() {
        LinkError::Refused(refusal) => refusal,
        other => unreachable!("{other}"),
    }
}
