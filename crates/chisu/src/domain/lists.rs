//! What `admin` lists.

use chisu_client::Timestamp;
use chisu_relay::{Deed, PartnerStatus, Person, Purpose, Relay, Standing};
use serde_json::json;

use crate::messaging::{Format, instant};
use crate::terminal::{self, Safe};

pub fn users(relay: &Relay, format: Format) -> anyhow::Result<()> {
    for Person { address, profile, standing, devices, .. } in relay.people()? {
        let status = match standing {
            Standing::Invited => "invited",
            Standing::Active => "active",
            Standing::Suspended => "suspended",
            Standing::Offboarded => "offboarded",
        };
        let (shown, department) = (profile.display_name.as_str(), profile.department.as_str());
        let devices: Vec<_> = devices.iter().map(ToString::to_string).collect();
        let object = json!({
            "name": address.name.as_str(),
            "address": address.to_string(),
            "status": status,
            "display_name": shown,
            "department": department,
            "devices": devices,
        });
        let cells = [address.name.as_str(), status, shown, department, &devices.join(" ")];
        format.line(&object, Safe(cells.join("\t").trim_end()))?;
    }
    Ok(())
}

pub fn invitations(relay: &Relay, format: Format) -> anyhow::Result<()> {
    let now = jiff::Timestamp::now();
    for Person { address, invitation, .. } in relay.people()? {
        let Some((purpose, expires_at)) = invitation else { continue };
        let purpose = if purpose == Purpose::Restore { "restore" } else { "join" };
        let (name, at, expired) = (address.name, time(expires_at), instant(expires_at) <= now);
        let object = json!({ "name": name.as_str(), "purpose": purpose, "expires_at": at, "expired": expired });
        let tense = if expired { "expired" } else { "expires" };
        format.line(&object, format_args!("{name}\t{purpose}\t{tense} {at}"))?;
    }
    Ok(())
}

pub fn partners(relay: &Relay, format: Format) -> anyhow::Result<()> {
    for PartnerStatus { domain, addresses, queued, fault, .. } in relay.partners()? {
        let addresses: Vec<_> = addresses.iter().map(ToString::to_string).collect();
        let object = json!({ "domain": domain.as_str(), "addresses": addresses, "queued": queued, "fault": fault });
        let state = fault.as_deref().unwrap_or("it answers");
        format.line(
            &object,
            Safe(format!("{domain}\t{}\t{queued} queued\t{state}", addresses.join(" "))),
        )?;
    }
    Ok(())
}

pub fn audit(relay: &Relay, format: Format) -> anyhow::Result<()> {
    let mut last = (0, String::new());
    relay.audit(|deed| {
        let Deed { number, operator, action, subject, .. } = deed;
        let (at, hash) = (time(deed.at), hex::encode(deed.hash()));
        let object = json!({
            "number": number,
            "at": at,
            "operator": operator,
            "action": action,
            "subject": subject,
            "hash": hash,
        });
        last = (*number, hash);
        anyhow::Ok(
            format
                .line(&object, Safe(format!("{number}\t{at}\t{operator}\t{action} {subject}")))?,
        )
    })?;
    terminal::say(format_args!("verified up to entry {}, whose hash is {}", last.0, last.1));
    Ok(())
}

pub fn time(at: Timestamp) -> String {
    format!("{:.0}", instant(at))
}
