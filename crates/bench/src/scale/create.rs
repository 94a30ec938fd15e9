//! Creating a group and joining it, by people who have never met its members.

use anyhow::ensure;
use chisu_client::{Address, Client, ConversationId};

use super::site::{Site, sync};
use super::table::Rows;
use crate::clock::{Taken, timed};

/// A group with two members online.
pub struct Founded {
    pub id: ConversationId,
    pub admin: Client,
    pub member: Client,
    /// The other members, who have not yet heard of it.
    pub crowd: Vec<Address>,
    creating: Taken,
    joining: Taken,
}

pub fn run(site: &mut Site, size: usize, rows: &Rows) -> anyhow::Result<()> {
    let group = Founded::new(site, size)?;
    rows.time("create the group", group.creating, "10 s");
    rows.time("one member joins it", group.joining, "");
    Ok(())
}

impl Founded {
    pub fn new(site: &mut Site, size: usize) -> anyhow::Result<Self> {
        let (crowd, mut admin, mut member) = (site.crowd(size - 2)?, site.enrol()?, site.enrol()?);
        let others = [&crowd[..], &[member.address().clone()]].concat();
        let (id, creating) = timed(|| {
            let id = admin.create_group(&format!("{size} people"), &others)?;
            sync(&mut admin).map(|()| id)
        })?;
        let ((), joining) = timed(|| sync(&mut member))?;
        let group = Self { id, admin, member, crowd, creating, joining };
        group.check_roster(size).map(|()| group)
    }

    pub fn check_roster(&self, size: usize) -> anyhow::Result<()> {
        let (ours, theirs) = (self.admin.group(self.id)?, self.member.group(self.id)?);
        ensure!(ours.pending == 0, "a change is still queued");
        ensure!(ours.roster == theirs.roster, "two members have different rosters");
        ensure!(ours.roster.members.len() == size, "the group does not have {size} members");
        Ok(())
    }
}
