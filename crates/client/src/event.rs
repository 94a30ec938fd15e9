//! What happens in a conversation, apart from messages.

use std::fmt;

use chisu_core::address::Address;
use chisu_core::ids::{DeviceId, EntryId};
use chisu_core::roster::{Effect, RuleError};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::Failure;

/// Something that happened. `Display` gives the rest of a sentence that starts with the entry's
/// `from`. It may hold other people's text, so escape it.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
#[non_exhaustive]
pub enum Event {
    /// This many messages are missing here. Each that is recovered takes its place in history.
    Gap(u64) = 1u8,
    /// The directory offers a new account key for the person.
    KeyChanged = 2u8,
    /// The new key was accepted.
    KeyAccepted = 3u8,
    /// The person moved the conversation to a successor group.
    Restarted = 4u8,
    /// This many of one's own messages failed, for this reason.
    NotDelivered((u64, Failure)) = 5u8,
    /// This device's vault was put back from a copy. It is in the conversation with oneself.
    OldVault = 6u8,
    /// The person gave this device a new place in the conversation's group.
    Rejoined = 7u8,
    /// The person changed the group.
    Roster(Effect) = 8u8,
    /// A change that this device had queued was no longer allowed.
    NotChanged(RuleError) = 9u8,
    /// In history, this stands where the recalled message stood. In the news, it names it.
    Recalled(EntryId) = 10u8,
    /// In the news only: a message, and its text now.
    Edited((EntryId, String)) = 11u8,
    /// In the news only: a message, and the person's reaction, which is empty if they took it back.
    Reacted((EntryId, String)) = 12u8,
    /// The account has a new device. It is in the conversation with oneself.
    DeviceLinked(DeviceId) = 13u8,
    /// The account has lost a device. It is in the conversation with oneself.
    DeviceRevoked(DeviceId) = 14u8,
    /// The relay no longer had the history that this new device was to get.
    HistoryLost = 15u8,
    /// This device's history is a backup's. It is in the conversation with oneself.
    Restored = 16u8,
}

impl Event {
    /// A stable name for programs.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Gap(_) => "gap",
            Self::KeyChanged => "key_changed",
            Self::KeyAccepted => "key_accepted",
            Self::Restarted => "restarted",
            Self::NotDelivered(_) => "not_delivered",
            Self::OldVault => "old_vault",
            Self::Rejoined => "rejoined",
            Self::Roster(Effect::Added(_)) => "added",
            Self::Roster(Effect::Removed(_) | Effect::Revoked(_)) => "removed",
            Self::Roster(Effect::Left(_)) => "left",
            Self::Roster(Effect::Role(_) | Effect::Succeeded(_)) => "role",
            Self::Roster(Effect::Renamed(_)) => "renamed",
            Self::Roster(Effect::AdminsOnly(_)) => "posting",
            Self::Roster(Effect::Timer(_)) => "timer",
            Self::NotChanged(_) => "not_changed",
            Self::Recalled(_) => "recalled",
            Self::Edited(_) => "edited",
            Self::Reacted(_) => "reacted",
            Self::DeviceLinked(_) => "device_linked",
            Self::DeviceRevoked(_) => "device_revoked",
            Self::HistoryLost => "history_lost",
            Self::Restored => "restored",
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let messages = |count: &u64| match count {
            1 => "1 message".to_owned(),
            _ => format!("{count} messages"),
        };
        match self {
            Self::Gap(count) => write!(f, "{} missing here, and asked for again", messages(count)),
            Self::KeyChanged => f.write_str(
                "has a new key; nothing is sent or shown until you compare safety numbers and accept it",
            ),
            Self::KeyAccepted => f.write_str("has a new key, which you accepted"),
            Self::OldVault => f.write_str(
                "this device was put back from a copy; others will send again what it has missed, \
                 but what it sent since the copy is not here",
            ),
            Self::Restarted => f.write_str("restarted the conversation's encryption to repair it"),
            Self::Rejoined => f.write_str("gave this device new keys for the conversation"),
            Self::NotDelivered((count, why)) => write!(f, "{} failed: {why}", messages(count)),
            Self::Roster(effect) => describe(effect, f),
            Self::NotChanged(why) => write!(f, "could not change the group: {why}"),
            Self::Recalled(_) => f.write_str("recalled a message"),
            Self::Edited((_, text)) => write!(f, "edited a message to: {text}"),
            Self::Reacted((_, text)) if text.is_empty() => f.write_str("took back a reaction"),
            Self::Reacted((_, text)) => write!(f, "reacted to a message: {text}"),
            Self::DeviceLinked(id) => write!(f, "has a new device, {id}; revoke it if it is not yours"),
            Self::DeviceRevoked(id) => write!(f, "no longer has the device {id}"),
            Self::Restored => f.write_str(
                "was restored from the backup; what came after it is sent again, \
                 except by those who have since left a group or lost their device",
            ),
            Self::HistoryLost => f.write_str("the relay had lost the history meant for this device"),
        }
    }
}

fn describe(effect: &Effect, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match effect {
        Effect::Added(people) => write!(f, "added {}", names(people)),
        Effect::Removed(people) => write!(f, "removed {}", names(people)),
        Effect::Left(_) => f.write_str("left the group"),
        Effect::Revoked(who) => write!(f, "removed {who}, whose account has ended"),
        Effect::Role((who, role)) => write!(f, "gave {who} the role {}", role.name()),
        Effect::Succeeded(who) => write!(f, "left no admin, so {who} is one now"),
        Effect::Renamed(name) => write!(f, "named the group {name}"),
        Effect::AdminsOnly(true) => f.write_str("let only admins post"),
        Effect::AdminsOnly(false) => f.write_str("let all members post"),
        Effect::Timer(0) => f.write_str("turned disappearing messages off"),
        Effect::Timer(seconds) => {
            let time =
                humantime::format_duration(std::time::Duration::from_secs((*seconds).into()));
            write!(f, "made new messages disappear after {time}")
        }
    }
}

fn names(people: &[Address]) -> String {
    let named: Vec<String> = people.iter().take(MOST_NAMED).map(ToString::to_string).collect();
    match people.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

const MOST_NAMED: usize = 10;
