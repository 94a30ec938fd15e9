//! `admin`: managing a domain, whether or not its relay is running.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use chisu_core::address::{Address, Domain, Endpoint, Name};
use chisu_core::ids::DeviceId;
use chisu_core::invitation::PartnerCard;
use chisu_core::passphrase::Cost;
use chisu_core::private_files;
use chisu_relay::Relay;

use super::invite::{Description, Invite, Lifetime};
use super::{Place, lists};
use crate::messaging::{Format, count};
use crate::{passphrase, terminal};

#[derive(clap::Args)]
pub struct Admin {
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    format: Format,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print a one-use link with which somebody joins. It voids any earlier one for that name
    Invite(Invite),
    /// List everybody, with their devices
    Users,
    /// List the invitations that have not been used
    Invitations,
    /// Change somebody's display name or department
    Profile {
        #[command(flatten)]
        who: Who,
        #[command(flatten)]
        description: Description,
    },
    /// Refuse somebody's devices for now, and keep their mail
    Suspend(Who),
    /// End a suspension
    Resume(Who),
    /// Shut out one device for good, or with no DEVICE, end the account and delete its backup
    Revoke {
        #[command(flatten)]
        who: Who,
        /// An id from `users`
        device: Option<DeviceId>,
    },
    /// End somebody's account, delete its backup, and print a link for a new one
    Reset {
        #[command(flatten)]
        who: Who,
        #[command(flatten)]
        lifetime: Lifetime,
    },
    /// End somebody's account or invitation, and free the name. Its next holder inherits nothing
    Offboard(Who),
    /// Choose the domains that this one talks to
    #[command(subcommand)]
    Partner(Partner),
    /// List the addresses that devices are given, or take one off the list
    Addresses {
        /// That of a node which has gone
        #[arg(long, value_name = "HOST:PORT")]
        remove: Option<Endpoint>,
    },
    /// Verify the log of what admins have done, and print it
    Audit,
    /// Write the database and the keys to a new file, sealed under a passphrase
    Backup {
        /// It must not exist
        file: PathBuf,
    },
    /// Put a backup in place of the domain's data. No relay may be running
    Restore {
        /// What `backup` wrote
        file: PathBuf,
    },
    /// Move the domain from SQLite to the empty PostgreSQL database in --database
    Migrate,
}

#[derive(clap::Args)]
struct Who {
    /// The part of their address before the @
    name: String,
}

#[derive(clap::Subcommand)]
enum Partner {
    /// Print this domain's card, for the other domain's admin
    Card,
    /// Allow the domain that a card names, or update its addresses. Both sides must add the other
    Add {
        /// What their `partner card` printed
        card: String,
    },
    /// Stop talking to a domain, and drop the mail that is queued for it
    Remove {
        /// Its name
        domain: Domain,
    },
    /// List the partners, with the mail that waits for each and whether it answers
    List,
}

pub fn admin(args: &Admin, passphrase: &passphrase::Source) -> anyhow::Result<()> {
    let Admin { place, format, command } = args;
    let relay = match command {
        Command::Restore { file } => return restore(place, file, passphrase),
        Command::Migrate => return migrate(place),
        _ => &Relay::open(&place.data, place.options()?)?,
    };
    let named = |who: &Who| name_in(relay, &who.name);
    match command {
        Command::Invite(invite) => invite.run(relay, *format)?,
        Command::Users => lists::users(relay, *format)?,
        Command::Invitations => lists::invitations(relay, *format)?,
        Command::Profile { who, description } => description.apply(relay, &named(who)?)?,
        Command::Suspend(who) => relay.set_suspended(&named(who)?, true)?,
        Command::Resume(who) => relay.set_suspended(&named(who)?, false)?,
        Command::Revoke { who, device } => relay.revoke(&named(who)?, *device)?,
        Command::Reset { who, lifetime } => {
            super::invite::print(&relay.reset(&named(who)?, lifetime.expires)?, *format)?;
        }
        Command::Offboard(who) => relay.offboard(&named(who)?)?,
        Command::Partner(Partner::Card) => writeln!(io::stdout(), "{}", relay.partner_card()?)?,
        Command::Partner(Partner::Add { card }) => {
            let card: PartnerCard = card.parse()?;
            relay.add_partner(card.clone())?;
            let domain = card.0.domain.name;
            terminal::say(format_args!("{domain} is a partner, once it has added this domain too"));
        }
        Command::Partner(Partner::Remove { domain }) => relay.remove_partner(domain)?,
        Command::Partner(Partner::List) => lists::partners(relay, *format)?,
        Command::Addresses { remove: Some(address) } => relay.remove_address(address.clone())?,
        Command::Addresses { remove: None } => {
            for address in relay.addresses()? {
                format.line(&serde_json::json!({ "address": address.as_str() }), &address)?;
            }
        }
        Command::Audit => lists::audit(relay, *format)?,
        Command::Backup { file } => back_up(relay, file, passphrase)?,
        Command::Restore { .. } | Command::Migrate => {}
    }
    Ok(())
}

/// Reads a bare name, or an address in the relay's domain.
pub(super) fn name_in(relay: &Relay, text: &str) -> anyhow::Result<Name> {
    let (address, domain) = (Address::parse_in(text, relay.domain())?, relay.domain());
    ensure!(address.domain == *domain, "this relay serves {domain}; give a name there");
    Ok(address.name)
}

/// The file appears whole or not at all.
fn back_up(relay: &Relay, file: &Path, passphrase: &passphrase::Source) -> anyhow::Result<()> {
    let cannot_write = || format!("cannot write {}", file.display());
    ensure!(!file.exists(), "{} exists; name a new file for each backup", file.display());
    let (passphrase, file) = (passphrase.fresh()?, std::path::absolute(file)?);
    let folder = file.parent().with_context(cannot_write)?;
    let staged = tempfile::NamedTempFile::new_in(folder).with_context(cannot_write)?;
    relay.back_up(&passphrase, Cost::default(), staged.as_file())?;
    staged.as_file().sync_all().with_context(cannot_write)?;
    staged.persist_noclobber(&file).with_context(cannot_write)?;
    private_files::sync_folder(folder).with_context(cannot_write)
}

fn restore(place: &Place, file: &Path, passphrase: &passphrase::Source) -> anyhow::Result<()> {
    let file = File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
    let restored = Relay::restore(&place.data, place.options()?, &passphrase.existing()?, file)?;
    terminal::say(format_args!(
        "restored {} as it was at {}; its invitations are void, so make new ones",
        restored.domain,
        lists::time(restored.made_at)
    ));
    let repeat = "repeat any revocation, suspension or offboarding since then";
    match restored.log_lines {
        (0, _) => terminal::say(format_args!("the folder had no revocations.log, so {repeat}")),
        (_, 0) => terminal::say("those who were shut out since then stay out"),
        (_, lost) => terminal::say(format_args!(
            "revocations.log has {}, so {repeat}",
            count(lost, "damaged line")
        )),
    }
    restored.set_aside.iter().for_each(|old| tell_of_old_data(old));
    Ok(())
}

fn migrate(place: &Place) -> anyhow::Result<()> {
    let options = place.options()?;
    let to =
        options.database.clone().context("name the PostgreSQL database with --database URL")?;
    let old = Relay::migrate(&place.data, &to, options)?;
    terminal::say("the domain is in PostgreSQL; from now on, give --database to serve and admin");
    tell_of_old_data(&old);
    Ok(())
}

fn tell_of_old_data(folder: &Path) {
    terminal::say(format_args!(
        "the old data is in {}; delete it once all is well",
        folder.display()
    ));
}
