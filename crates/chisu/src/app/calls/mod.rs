//! Everything that a window can ask for, apart from files and events.

mod account;
mod contacts;
mod conversations;
mod entering;
mod groups;
mod messages;

use serde::Deserialize;
use ts_rs::TS;
use zeroize::Zeroize;

use super::api::Api;
use super::events::Event;
use super::transfer;

pub fn all() -> Api {
    Api::new()
        .gate("join", entering::join)
        .gate("unlock", entering::unlock)
        .gate("setLanguage", entering::set_language)
        .local("touch", entering::touch)
        .local("lock", entering::lock)
        .local("quit", entering::quit)
        .local("account", account::account)
        .local("setPreferences", account::set_preferences)
        .shared("setReadReceipts", account::set_read_receipts)
        .local("changePassphrase", account::change_passphrase)
        .local("newRecoveryCode", account::new_recovery_code)
        .shared("keepRecoveryCode", account::keep_recovery_code)
        .local("backUp", account::back_up)
        .shared("startLink", account::start_link)
        .shared("finishLink", account::finish_link)
        .local("dropLink", account::drop_link)
        .shared("revokeDevice", account::revoke_device)
        .local("conversations", conversations::list)
        .local("history", conversations::history)
        .local("search", conversations::search)
        .local("setPinned", conversations::set_pinned)
        .local("setMuted", conversations::set_muted)
        .local("setDraft", conversations::set_draft)
        .shared("setTimer", conversations::set_timer)
        .shared("markRead", conversations::mark_read)
        .shared("send", messages::send)
        .shared("edit", messages::edit)
        .shared("recall", messages::recall)
        .shared("react", messages::react)
        .shared("forward", messages::forward)
        .shared("resend", messages::resend)
        .local("fetchFile", transfer::fetch)
        .local("findPeople", contacts::find)
        .local("contacts", contacts::list)
        .local("contact", contacts::one)
        .local("lookUp", contacts::look_up)
        .shared("verify", contacts::verify)
        .shared("acceptKey", contacts::accept_key)
        .shared("setBlocked", contacts::set_blocked)
        .local("group", groups::one)
        .shared("createGroup", groups::create)
        .shared("changeGroup", groups::change)
        .declare::<Event>()
}

/// A passphrase, a link or a code. This copy of it is wiped.
#[derive(Deserialize, TS)]
pub struct Secret(String);

impl Drop for Secret {
    fn drop(&mut self) {
        self.0.zeroize();
    }
}

#[derive(Deserialize, TS)]
pub struct OneChat {
    chat: String,
}

#[derive(Deserialize, TS)]
pub struct OneMessage {
    pub id: String,
}

#[derive(Deserialize, TS)]
pub struct Switch {
    chat: String,
    on: bool,
}
