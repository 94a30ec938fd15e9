//! Life in a large group of people with one device each.

use anyhow::{Context, ensure};
use chisu_client::{Client, EntryId, Role, Status};

use super::chatter::{Chatter, drafts};
use super::create::Founded;
use super::site::{Site, check_texts, on_every_core, receive, sync};
use super::table::Rows;
use crate::clock::{Taken, timed};

/// How many runs each median is of.
pub struct Repeats {
    sends: usize,
    changes: usize,
    /// Not a median: these messages come in one sync.
    backlog: usize,
}

impl Repeats {
    pub const FULL: Self = Self { sends: 21, changes: 5, backlog: 200 };
    pub const QUICK: Self = Self { sends: 2, changes: 1, backlog: 5 };
}

struct Job<'a> {
    site: &'a Site,
    group: Founded,
    size: usize,
    chatter: Chatter,
    rows: &'a Rows,
}

/// What the admin took to do something, and then another member to take it in.
type Pair = (Taken, Taken);

pub fn run(site: &mut Site, size: usize, repeats: &Repeats, rows: &Rows) -> anyhow::Result<()> {
    let mut job = Job::new(site, size, rows)?;
    job.lone_messages(repeats)?;
    job.backlog(repeats.backlog)?;
    job.changes(repeats.changes)
}

pub fn receipts(site: &mut Site, size: usize, rows: &Rows) -> anyhow::Result<()> {
    Job::new(site, size, rows)?.receipts()
}

impl<'a> Job<'a> {
    fn new(site: &'a mut Site, size: usize, rows: &'a Rows) -> anyhow::Result<Self> {
        let group = Founded::new(site, size)?;
        Ok(Self { site, group, size, chatter: Chatter::new(), rows })
    }

    fn receipts(&mut self) -> anyhow::Result<()> {
        let (id, _) = self.send()?;
        on_every_core(&self.group.crowd, |person| sync(&mut self.site.open(person)?))?;
        let admin = &mut self.group.admin;
        let ((), taken) = timed(|| sync(admin))?;
        let entry = admin.entry(id)?;
        let delivered = entry.tally.context("a group's message has no tally")?.delivered;
        let is_whole = delivered as usize == self.size - 1;
        ensure!(is_whole && entry.status == Some(Status::Delivered), "{delivered} receipts came");
        self.rows.time(&format!("take in the {delivered} receipts of a message"), taken, "");
        Ok(())
    }

    fn lone_messages(&mut self, repeats: &Repeats) -> anyhow::Result<()> {
        let warm = (0..repeats.sends).map(|_| {
            // Takes in the last receipt, which is no part of a send.
            sync(&mut self.group.admin)?;
            Ok(self.send()?.1)
        });
        let (sending, receiving) = medians(warm)?;
        self.rows.time("send", sending, "CPU 25 ms");
        let cold = (0..repeats.changes).map(|_| {
            sync(&mut self.group.admin)?;
            self.group.admin = self.site.open(self.group.admin.address())?;
            Ok(self.send()?.1)
        });
        let (first, _) = medians(cold)?;
        self.rows.time("first send after opening, with connecting", first, "CPU 25 ms");
        self.rows.time("receive a lone message", receiving, "CPU 1 ms");
        Ok(())
    }

    fn backlog(&mut self, count: usize) -> anyhow::Result<()> {
        let Founded { id, admin, member, .. } = &mut self.group;
        let texts = self.chatter.lines(count);
        admin.queue_all(*id, &drafts(&texts))?;
        sync(admin)?;
        let (read, all) = timed(|| receive(member))?;
        check_texts(&read, &texts)?;
        let each = Taken { wall: all.wall / count as f64, cpu: all.cpu / count as f64 };
        self.rows.time(&format!("receive, each of a backlog of {count}"), each, "CPU 1 ms");
        Ok(())
    }

    /// Removals go first, so that the first meets the tree as it was made: its worst case.
    fn changes(&mut self, count: usize) -> anyhow::Result<()> {
        let (id, leavers) = (self.group.id, self.group.crowd[..=count].to_vec());
        let mut removals = leavers.chunks(1).map(|person| {
            self.change(self.size - 1, |admin| Ok(admin.remove_members(id, person)?))
        });
        let (first, later) = (medians(removals.by_ref().take(1))?, medians(removals)?);
        self.print_change("the first removal", first);
        self.print_change("a later removal", later);

        let mut newcomers: Vec<_> =
            (0..count).map(|_| self.site.enrol()).collect::<Result<_, _>>()?;
        let additions = medians(newcomers.iter().map(|newcomer| {
            let person = [newcomer.address().clone()];
            self.change(self.size + 1, |admin| Ok(admin.add_members(id, &person, Role::Member)?))
        }))?;
        self.print_change("an addition", additions);

        let (last, _) = self.send()?;
        let read = receive(&mut newcomers[count - 1])?;
        ensure!(read.iter().map(|it| it.id).eq([last]), "a newcomer read the wrong messages");
        let read = receive(&mut self.site.open(&leavers[0])?)?;
        ensure!(read.iter().all(|it| it.id != last), "a removed member read a later message");
        Ok(())
    }

    fn send(&mut self) -> anyhow::Result<(EntryId, Pair)> {
        let Founded { id, admin, member, .. } = &mut self.group;
        let texts = self.chatter.lines(1);
        let (message, sending) = timed(|| {
            let message = admin.queue(*id, &texts[0])?;
            sync(admin).map(|()| message)
        })?;
        let (read, receiving) = timed(|| receive(member))?;
        check_texts(&read, &texts).map(|()| (message, (sending, receiving)))
    }

    fn change(
        &mut self,
        new_size: usize,
        call: impl FnOnce(&mut Client) -> anyhow::Result<()>,
    ) -> anyhow::Result<Pair> {
        let Founded { admin, member, .. } = &mut self.group;
        sync(admin)?;
        let ((), making) = timed(|| call(admin).and_then(|()| sync(admin)))?;
        let ((), applying) = timed(|| sync(member))?;
        self.size = new_size;
        self.group.check_roster(new_size).map(|()| (making, applying))
    }

    fn print_change(&self, change: &str, (making, applying): Pair) {
        self.rows.time(&format!("make {change}"), making, "250 ms");
        self.rows.time(&format!("another member applies {change}"), applying, "");
    }
}

fn medians(runs: impl Iterator<Item = anyhow::Result<Pair>>) -> anyhow::Result<Pair> {
    let (ours, theirs): (Vec<_>, Vec<_>) = runs.collect::<anyhow::Result<_>>()?;
    Ok((Taken::median(&ours), Taken::median(&theirs)))
}
