//! `admin invite`: one person, or everybody in a spreadsheet.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use chisu_client::Invitation;
use chisu_core::address::Name;
use chisu_core::profile::{Label, Profile};
use chisu_relay::{Error, Invitee, Person, Relay};
use serde_json::json;

use super::admin::name_in;
use super::sheet::{Column, Row, Sheet};
use crate::messaging::{Format, count, instant};
use crate::terminal;

#[derive(clap::Args)]
pub struct Invite {
    /// The part of their address before the @
    #[arg(required_unless_present = "csv")]
    name: Option<String>,
    #[command(flatten)]
    description: Description,
    #[command(flatten)]
    lifetime: Lifetime,
    /// For somebody who has lost their primary device, and has their recovery code
    #[arg(long, conflicts_with_all = ["display_name", "department"])]
    restore: bool,
    /// Invite everybody in a spreadsheet, and print it with a `link` column. Its columns are `name`,
    /// and optionally `display_name` and `department` (or 账号, 姓名, 部门). If a row is wrong,
    /// nobody is invited
    #[arg(long, value_name = "FILE", conflicts_with_all = ["name", "restore", "display_name", "department"])]
    csv: Option<PathBuf>,
    /// Check the spreadsheet, and change nothing
    #[arg(long, requires = "csv", conflicts_with = "name")]
    dry_run: bool,
    /// Give new links to those who have not used theirs, which voids the old ones
    #[arg(long, requires = "csv", conflicts_with = "name")]
    again: bool,
    /// Allow rows for people who have joined or have a link, and only update their display names and
    /// departments
    #[arg(long, requires = "csv", conflicts_with = "name")]
    update: bool,
}

#[derive(clap::Args)]
pub struct Description {
    /// What colleagues call them
    #[arg(long, value_name = "TEXT")]
    display_name: Option<Label>,
    /// Where they work
    #[arg(long, value_name = "TEXT")]
    department: Option<Label>,
}

#[derive(clap::Args)]
pub struct Lifetime {
    /// How long the link is good for, such as 12h or 30d
    #[arg(long, default_value = "7d", value_parser = humantime::parse_duration)]
    pub expires: Duration,
}

impl Invite {
    pub fn run(&self, relay: &Relay, format: Format) -> anyhow::Result<()> {
        if let Some(file) = &self.csv {
            return self.invite_all(relay, file, format);
        }
        let name = name_in(relay, self.name.as_deref().unwrap_or_default())?;
        let invite = if self.restore { Relay::invite_to_restore } else { Relay::invite };
        let link = invite(relay, &name, self.lifetime.expires)?;
        if self.description.display_name.is_some() || self.description.department.is_some() {
            self.description.apply(relay, &name)?;
        }
        Ok(print(&link, format)?)
    }

    fn invite_all(&self, relay: &Relay, file: &Path, format: Format) -> anyhow::Result<()> {
        let sheet = Sheet::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        let people = self.check(relay, &sheet)?;
        let known = people.iter().filter(|person| person.is_known).count();
        let mut links = vec![None; people.len()];
        if !self.dry_run {
            links = relay.invite_all(&people, self.lifetime.expires)?;
        }
        let links = links.iter().map(|link| link.as_ref().map(ToString::to_string));
        if format.json {
            for (Invitee { name, .. }, link) in people.iter().zip(links) {
                format.line(&json!({ "name": name.as_str(), "link": link }), "")?;
            }
        } else {
            sheet.print_with(links.map(Option::unwrap_or_default))?;
        }
        let done = if self.dry_run { "would make" } else { "made" };
        let others = format!("; {known} had joined or had a link already");
        let (made, others) =
            (count(people.len() - known, "invitation"), if known > 0 { &others } else { "" });
        terminal::say(format_args!("{done} {made}{others}"));
        Ok(())
    }

    /// Reports every wrong row.
    fn check(&self, relay: &Relay, sheet: &Sheet) -> anyhow::Result<Vec<Invitee>> {
        let (mut people, mut rows, mut faults) = (Vec::new(), HashMap::new(), Vec::new());
        for row in &sheet.rows {
            match read_row(relay, sheet, row) {
                Ok(person) => match *rows.entry(person.name.clone()).or_insert(row.number) {
                    first if first == row.number => people.push(person),
                    first => {
                        faults.push((row.number, anyhow!("{} is in row {first} too", person.name)))
                    }
                },
                Err(fault) => faults.push((row.number, fault)),
            }
        }
        let listed =
            relay.people()?.into_iter().map(|person| (person.address.name.clone(), person));
        let (listed, now): (HashMap<_, _>, _) = (listed.collect(), jiff::Timestamp::now());
        for Invitee { name, is_known, .. } in &mut people {
            let fault = match listed.get(name) {
                Some(Person { has_joined: true, .. }) => {
                    "has already joined; if it is the same person, add --update"
                }
                Some(Person { invitation: Some((_, until)), .. })
                    if instant(*until) > now && !self.again =>
                {
                    "has a link already; add --update to keep it, or --again to replace it"
                }
                _ => continue,
            };
            *is_known = true;
            faults.extend((!self.update).then(|| (rows[name], anyhow!("{name} {fault}"))));
        }
        faults.sort_by_key(|(row, _)| *row);
        faults.iter().for_each(|(row, fault)| terminal::say(format_args!("row {row}: {fault:#}")));
        ensure!(
            faults.is_empty(),
            "nobody was invited; mend {} and try again",
            count(faults.len(), "row")
        );
        Ok(people)
    }
}

fn read_row(relay: &Relay, sheet: &Sheet, row: &Row) -> anyhow::Result<Invitee> {
    sheet.check_shape(row)?;
    let label = |column, what| {
        let text = sheet.cell(row, column).filter(|text| !text.trim().is_empty());
        text.map(str::parse).transpose().context(what)
    };
    let name = match sheet.cell(row, Column::Name).unwrap_or_default().trim() {
        "" => bail!("it has no name; fill one in, or delete the row"),
        name => name_in(relay, name)?,
    };
    let display_name = label(Column::DisplayName, "the display name")?;
    let department = label(Column::Department, "the department")?;
    Ok(Invitee { name, display_name, department, is_known: false })
}

impl Description {
    pub fn apply(&self, relay: &Relay, name: &Name) -> Result<(), Error> {
        let Profile { display_name, department } = relay.person(name)?.profile;
        let display_name = self.display_name.clone().unwrap_or(display_name);
        let department = self.department.clone().unwrap_or(department);
        relay.set_profile(name, Profile { display_name, department })
    }
}

pub fn print(link: &Invitation, format: Format) -> io::Result<()> {
    format.line(&json!({ "link": link.to_string() }), link)
}
