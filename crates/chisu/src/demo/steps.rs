//! The values of Lu's steps, as the two clients compute them for the first message.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use chisu_client::{Observer, Trace};
use chisu_core::codec::Wire;
use chisu_core::envelope::{self, Ack};
use chisu_crypto::sm3;

use super::page::{brief, field};

type Step = (&'static str, String);

/// Keeps the first trace of each kind.
#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<Recorded>>);

#[derive(Default)]
struct Recorded {
    kinds_seen: [bool; 3],
    /// The first message's. Receipts are checked in no particular order.
    expected: Option<Ack>,
    unshown: Vec<Step>,
}

impl Recorder {
    pub fn observer(&self) -> Observer {
        let recorder = self.clone();
        Arc::new(move |trace| {
            let mut recorded = recorder.lock();
            let kind = match trace {
                Trace::Sealed { sealed, .. } => {
                    recorded.expected.get_or_insert_with(|| Ack::of(&sealed.salts[0]));
                    0
                }
                Trace::Opened { .. } => 1,
                Trace::Acknowledged(ack) if recorded.expected == Some(ack) => 2,
                Trace::Acknowledged(_) => return,
            };
            if !std::mem::replace(&mut recorded.kinds_seen[kind], true) {
                recorded.unshown.extend(describe(trace));
            }
        })
    }

    /// Prints what has been recorded since the last call.
    pub fn show(&self) -> io::Result<()> {
        self.lock().unshown.drain(..).try_for_each(|(name, value)| field(name, value))
    }

    fn lock(&self) -> MutexGuard<'_, Recorded> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Each envelope here has one recipient.
fn describe(trace: Trace<'_>) -> Vec<Step> {
    let step = |name, bytes: &[u8], how: &str| (name, format!("{:<41} {how}", brief(bytes, 16)));
    match trace {
        Trace::Sealed { message, sealed } => {
            let (envelope, part) = (&sealed.envelope, &sealed.envelope.recipients[0]);
            vec![
                step("   M", message, "the text, encrypted by MLS"),
                step("S1 SK", &*sealed.key, "HKDF-SM3(R, signed header), R random"),
                step("S2 SC1", &envelope.sc1, "SM4-GCM(SK, R ‖ signed header ‖ M)"),
                step("S3 Salt", &*sealed.salts[0], "secret, and new for each message and device"),
                step("S4 SC2", &part.sc2, "SM2-Encrypt(Bob's key, SK ‖ Salt)"),
                step("S5 SC3", &part.sc3, "SM3(version ‖ SM3(SC1) ‖ SC2)"),
                step("S6 SC", &envelope.to_wire(), "SC1, SC2 and SC3 go to the relay"),
            ]
        }
        Trace::Opened { envelope, opened, message } => {
            let sc3 = envelope::sc3(&sm3::digest(&envelope.sc1), &envelope.recipients[0].sc2);
            vec![
                step("R1 SC3'", &sc3, "computed again, and equal to SC3"),
                step("R2 SK", &*opened.key, "SM2-Decrypt(Bob's private key, SC2)"),
                step("   Salt", &*opened.salt, "its second half"),
                step("R3 M", message, "from SC1, with Alice's signature checked"),
                step("R4 ACK", &Ack::of(&opened.salt).0, "SM3(Salt), once M is in Bob's vault"),
            ]
        }
        Trace::Acknowledged(ack) => vec![step("   ACK", &ack.0, "matches Alice's Salt: delivered")],
    }
}
