//! Lu's check of confidentiality, integrity and availability: both ends' values for one message,
//! beside a capture of the connections that carried it.

use std::io;
use std::sync::{Arc, mpsc};

use chisu_client::{Options, Status, Trace};
use chisu_core::codec::Wire;
use chisu_core::envelope::{self, Ack};
use chisu_crypto::sm3;
use chisu_rig::Wiretap;

use crate::domain::Domain;
use crate::papers::Args;
use crate::papers::report::Section;

const TEXT: &str = "尺素: a letter that only Bob may read";
const NAMES: [&str; 5] = ["M", "SK", "SC3", "SC", "ACK"];

pub fn run(args: &Args) -> anyhow::Result<Section> {
    let mut section = Section::new(
        "Lu: confidentiality, integrity and availability",
        "One message from Alice to Bob through a relay process, with every connection recorded by a \
         proxy on loopback. A primed value is the receiver's.",
    );
    let proxy = Wiretap::new()?;
    let domain = Domain::serve(&args.chisu, &format!("--advertise {}", proxy.address()))?;
    proxy.lead_to(&domain.address);

    let (observer, values) = mpsc::channel();
    let observer =
        Arc::new(move |trace: Trace<'_>| observer.send(values_of(trace)).unwrap_or_default());
    let options = Options { observer: Some(observer), ..Options::default() };
    let [alice, bob] = ["alice", "bob"]
        .map(|name| domain.enrol(name).and_then(|()| domain.open(name, options.clone())));
    let (mut alice, mut bob) = (alice?, bob?);
    let id = alice.queue(bob.address(), TEXT)?;
    alice.sync()?;
    bob.sync()?;
    alice.sync()?;

    let mut values = values.try_iter().flatten();
    let (sent, received) =
        values.next().zip(values.next()).ok_or(io::Error::other("no envelope was seen"))?;
    for ((name, ours), theirs) in NAMES.iter().zip(&sent).zip(&received) {
        let start = hex::encode(&ours[..16]);
        section.check(
            ours == theirs,
            format!("{name} = {name}′: {} bytes, from {start}", ours.len()),
        )?;
    }
    let read = bob.history(alice.address()).next().transpose()?;
    section.check(
        read.is_some_and(|entry| entry.text() == Some(TEXT)),
        "Bob reads the text that Alice wrote",
    )?;
    section.check(alice.status(id)? == Status::Delivered, "Alice accepted the ACK")?;

    let wire = proxy.streams().concat();
    section
        .check(wire.len() > 2 * sent[3].len(), format!("the capture holds {} bytes", wire.len()))?;
    let hidden = [TEXT.as_bytes(), b"alice", b"example.org"]
        .into_iter()
        .chain(sent.iter().map(|v| &v[..16]));
    let found = hidden.filter(|needle| wire.windows(needle.len()).any(|window| window == *needle));
    section.check(
        found.count() == 0,
        "neither the text, nor the sender's name, nor any of those values is in it",
    )?;
    Ok(section)
}

/// In the order of [`NAMES`]. The receiver's SC3 is the one that it computes.
fn values_of(trace: Trace<'_>) -> Option<[Vec<u8>; 5]> {
    let (message, key, sc3, envelope, salt) = match trace {
        Trace::Sealed { message, sealed } => (
            message,
            &sealed.key,
            sealed.envelope.recipients[0].sc3,
            &sealed.envelope,
            &sealed.salts[0],
        ),
        Trace::Opened { envelope, opened, message } => {
            let sc3 = envelope::sc3(&sm3::digest(&envelope.sc1), &envelope.recipients[0].sc2);
            (message, &opened.key, sc3, envelope, &opened.salt)
        }
        Trace::Acknowledged(_) => return None,
    };
    Some([message.into(), key.to_vec(), sc3.into(), envelope.to_wire(), Ack::of(salt).0.into()])
}
