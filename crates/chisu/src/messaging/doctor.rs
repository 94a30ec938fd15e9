//! `doctor`: checks the vault, the link, the clock and the relay, and says what to do.

use std::fmt::Display;
use std::process::ExitCode;
use std::time::Duration;

use chisu_client::{Client, Error};
use serde_json::json;

use super::session::{Home, Session};
use super::show::{Format, count};
use crate::terminal::Safe;

pub fn run(home: &Home, format: Format) -> anyhow::Result<ExitCode> {
    let mut doctor = Doctor { format, is_well: true };
    // The check that stops all others is still a line like them.
    let mut has_opened = false;
    let examined = home.with(|session| {
        has_opened = true;
        doctor.examine(session)
    });
    match examined {
        Err(error) if !has_opened => doctor.note("vault", Verdict::Fault, format!("{error:#}"))?,
        other => other?,
    }
    Ok(if doctor.is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Doctor {
    format: Format,
    is_well: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Fine,
    Warning,
    Fault,
}

impl Doctor {
    fn examine(&mut self, session: &mut Session) -> anyhow::Result<()> {
        match session.check_vault() {
            Ok(lines) => {
                let (who, lines) = (session.address(), count(lines as usize, "line"));
                self.note(
                    "vault",
                    Verdict::Fine,
                    format!("{who}, with {lines} of history, all whole"),
                )?;
            }
            Err(error) => return self.note("vault", Verdict::Fault, error),
        }
        let Some(ahead_ms) = self.examine_links(session)? else { return Ok(()) };
        let gap = Duration::from_secs(ahead_ms.unsigned_abs() / 1000);
        if gap < CLOCK_TOLERANCE {
            self.note("clock", Verdict::Fine, "it agrees with the relay's")?;
        } else {
            let (gap, side) =
                (humantime::format_duration(gap), if ahead_ms > 0 { "ahead of" } else { "behind" });
            let advice = "turn on automatic time here, and if it is right, tell your admin";
            // A sync under a wrong clock could erase disappearing messages early.
            return self.note(
                "clock",
                Verdict::Fault,
                format!("it is {gap} {side} the relay's; {advice}"),
            );
        }
        self.examine_mail(session)
    }

    /// Returns how far the clock is ahead of the relay's, if any address answers.
    fn examine_links(&mut self, client: &Client) -> anyhow::Result<Option<i64>> {
        let probes: Vec<_> =
            client.relay_addresses().iter().map(|it| (it, client.probe(it))).collect();
        let ahead_ms =
            probes.iter().find_map(|(_, probe)| Some(probe.as_ref().ok()?.clock_ahead_ms));
        for (address, probe) in probes {
            let (verdict, text) = match probe {
                Ok(probe) => {
                    (Verdict::Fine, format!("proved its key in {} ms", probe.took.as_millis()))
                }
                Err(error @ Error::Link(chisu_link::LinkError::Unreachable(_)))
                    if ahead_ms.is_some() =>
                {
                    (Verdict::Warning, error.to_string())
                }
                Err(error) => (Verdict::Fault, error.to_string()),
            };
            self.note("link", verdict, format_args!("{address}: {text}"))?;
        }
        Ok(ahead_ms)
    }

    fn examine_mail(&mut self, session: &mut Session) -> anyhow::Result<()> {
        let report = match session.sync() {
            Ok(report) => report,
            Err(error) => return self.note("relay", Verdict::Fault, error),
        };
        self.note("relay", Verdict::Fine, "mail was fetched, and the outbox tried")?;
        for (chat, why) in &report.delayed {
            self.note("outbox", Verdict::Warning, format_args!("{}: {why}", session.label(chat)?))?;
        }
        match session.back_up() {
            Ok(()) => self.note("backup", Verdict::Fine, "it is up to date"),
            Err(Error::NotPrimary) => Ok(()),
            Err(Error::NoRecoveryCode) => {
                self.note("backup", Verdict::Warning, "there is none; run `chisu backup create`")
            }
            Err(error) => self.note("backup", Verdict::Fault, error),
        }
    }

    fn note(&mut self, check: &str, verdict: Verdict, text: impl Display) -> anyhow::Result<()> {
        self.is_well &= verdict != Verdict::Fault;
        let status = match verdict {
            Verdict::Fine => "ok",
            Verdict::Warning => "warning",
            Verdict::Fault => "fault",
        };
        let object = json!({ "check": check, "status": status, "detail": text.to_string() });
        Ok(self.format.line(&object, format_args!("{status:<8}{check:<8}{}", Safe(text)))?)
    }
}

/// Well inside the time by which key packages are backdated.
const CLOCK_TOLERANCE: Duration = Duration::from_mins(5);
