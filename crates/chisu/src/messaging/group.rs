//! `group`: making, changing and listing groups.

use std::io;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use chisu_client::{Address, Client, ConversationId, Group, Role};
use chisu_core::limits::MAX_MEMBERS;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use super::Session;
use super::outbox::{EXIT_CODES, change};
use super::show::{Format, count};
use crate::terminal::Quoted;
use crate::{stdin, text};

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a group, with you as its admin
    Create {
        /// What to call it
        name: String,
        /// Names or addresses, or - to read them from standard input
        #[arg(value_name = "MEMBER")]
        members: Vec<String>,
        /// Let only admins post
        #[arg(long)]
        admins_only: bool,
    },
    /// Add people, who will read nothing from before
    Add {
        #[command(flatten)]
        group: Named,
        #[command(flatten)]
        people: People,
        /// What they may do
        #[arg(long, default_value = "member", value_parser = role())]
        role: Role,
    },
    /// Remove people, who will read nothing more
    Remove {
        #[command(flatten)]
        group: Named,
        #[command(flatten)]
        people: People,
    },
    /// Give a member a role
    Role {
        #[command(flatten)]
        group: Named,
        /// A name or an address
        member: String,
        /// An admin changes the group, a member posts, and a reader only reads
        #[arg(value_parser = role())]
        role: Role,
    },
    /// Give a group another name
    Rename {
        #[command(flatten)]
        group: Named,
        /// What to call it
        new_name: String,
    },
    /// Say who may post
    Posting {
        #[command(flatten)]
        group: Named,
        /// With `admins`, members may still react
        #[arg(value_parser = ["admins", "everyone"])]
        who: String,
    },
    /// Leave a group, and keep its history
    Leave(Named),
    /// List your groups
    List {
        /// Also those that you are no longer in
        #[arg(long)]
        all: bool,
    },
    /// List a group's members, the longest-standing first
    Members(Named),
}

#[derive(clap::Args)]
struct Named {
    /// The group's name or id
    name: String,
}

#[derive(clap::Args)]
struct People {
    /// Names or addresses, or - to read them from standard input
    #[arg(value_name = "MEMBER", required = true)]
    members: Vec<String>,
}

pub fn run(session: &mut Session, Args { command, format }: Args) -> anyhow::Result<ExitCode> {
    // The group itself may be news, and so may one's role in it.
    session.refresh();
    let id = match &command {
        Command::List { all } => {
            for group in session.groups()?.iter().filter(|group| *all || group.role.is_some()) {
                print(group, format)?;
            }
            return Ok(ExitCode::SUCCESS);
        }
        Command::Create { name, members, .. } => {
            let members = addresses(session, members)?;
            session.create_group(bare(name), &members)?
        }
        Command::Add { group, .. }
        | Command::Remove { group, .. }
        | Command::Role { group, .. }
        | Command::Rename { group, .. }
        | Command::Posting { group, .. }
        | Command::Leave(group)
        | Command::Members(group) => session.resolve_group(bare(&group.name))?,
    };
    if let Command::Members(_) = command {
        for member in session.group(id)?.roster.members {
            let (address, role) = (member.address.to_string(), member.role.name());
            let object = json!({ "address": address, "role": role });
            format.line(&object, format_args!("{address} ({role})"))?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    let code = change(session, &id.into(), |client| queue(client, id, &command))?;
    if format.json || matches!(command, Command::Create { .. }) {
        // Exit 1 would say that the change will never be made.
        session.group(id).ok().and_then(|group| print(&group, format).ok());
    }
    Ok(code)
}

fn queue(client: &mut Client, id: ConversationId, command: &Command) -> anyhow::Result<()> {
    match command {
        Command::Create { admins_only: true, .. } => client.set_admins_only(id, true),
        Command::Add { people, role, .. } => {
            client.add_members(id, &addresses(client, &people.members)?, *role)
        }
        Command::Remove { people, .. } => {
            client.remove_members(id, &addresses(client, &people.members)?)
        }
        Command::Role { member, role, .. } => client.set_role(id, &client.resolve(member)?, *role),
        Command::Rename { new_name, .. } => client.rename_group(id, bare(new_name)),
        Command::Posting { who, .. } => client.set_admins_only(id, who == "admins"),
        Command::Leave(_) => client.leave_group(id),
        Command::Create { .. } | Command::List { .. } | Command::Members(_) => Ok(()),
    }?;
    Ok(())
}

fn bare(name: &str) -> &str {
    name.trim_start().strip_prefix("group:").unwrap_or(name)
}

fn addresses(client: &Client, names: &[String]) -> anyhow::Result<Vec<Address>> {
    let mut people = Vec::new();
    let mut add = |name: &str| {
        people.push(client.resolve(name).with_context(|| Quoted(name).to_string())?);
        // Twice the limit leaves room for repeats, and still ends an endless input.
        ensure!(people.len() <= 2 * MAX_MEMBERS, chisu_client::RuleError::TooManyMembers);
        Ok(())
    };
    for name in names {
        if name != "-" {
            add(name)?;
            continue;
        }
        for line in text::lines(stdin::claim()?) {
            let is_between = |c: char| c.is_whitespace() || ",;，；、".contains(c);
            line?.split(is_between).filter(|name| !name.is_empty()).try_for_each(&mut add)?;
        }
    }
    ensure!(names.is_empty() || !people.is_empty(), "standard input names nobody; give one a line");
    Ok(people)
}

fn role() -> impl TypedValueParser<Value = Role> {
    const ROLES: [Role; 3] = [Role::Admin, Role::Member, Role::Reader];
    PossibleValuesParser::new(ROLES.map(Role::name))
        .try_map(|name| ROLES.into_iter().find(|role| role.name() == name).ok_or("no such role"))
}

fn print(Group { id, roster, role, pending, .. }: &Group, format: Format) -> io::Result<()> {
    let object = json!({
        "group": id.to_string(),
        "name": roster.name,
        "role": role.map(Role::name),
        "members": roster.members.len(),
        "admins_only": roster.admins_only,
        "timer": roster.timer,
        "pending": pending,
    });
    let mut notes = vec![role.map_or("no longer in it", Role::name).to_owned()];
    notes.push(count(roster.members.len(), "member"));
    notes.extend(roster.admins_only.then(|| "only admins post".into()));
    notes.extend((*pending > 0).then(|| format!("{} queued", count(*pending, "change"))));
    format.line(&object, format_args!("{id} {} ({})", Quoted(&roster.name), notes.join(", ")))
}
