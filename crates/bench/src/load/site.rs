//! A relay process, perhaps with PostgreSQL, and its people.

use std::time::Duration;

use anyhow::Context;
use chisu_link::Line;
use chisu_relay::{Invitee, Options, Relay};
use chisu_rig::{Postgres, Puppet};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Args, process};
use crate::domain::Domain;
use crate::scale::on_every_core;

pub struct Site {
    pub people: Vec<Puppet>,
    /// The process.
    pub relay: u32,
    _domain: Domain,
    postgres: Option<Postgres>,
}

impl Site {
    /// Enrols the people, and then starts afresh with whoever syncs the disk under `wrapper`. The
    /// limits are the defaults, but for the rate of connections from this one address.
    pub fn start(args: &Args, people: usize, wrapper: &'static str) -> anyhow::Result<Self> {
        let mut postgres = args.postgres.as_deref().map(Postgres::create).transpose()?;
        let url = postgres.as_mut().map(|it| it.start("").map(|()| it.url("postgres", &[])));
        let url = url.transpose()?;
        let database = url.as_ref().map(|url| format!("--database {url}")).unwrap_or_default();
        let (mut domain, flags) =
            (Domain::empty(&args.chisu)?, format!("--connections-per-second 100000 {database}"));
        domain.address = chisu_rig::own_address().to_string();
        domain.start(&flags)?;

        let options =
            Options { database: url.map(|it| it.parse()).transpose()?, ..Options::default() };
        let invitee = |number: usize| {
            Ok(Invitee {
                name: format!("p{number}").parse()?,
                display_name: None,
                department: None,
                is_known: false,
            })
        };
        let invitees = (0..people).map(invitee).collect::<anyhow::Result<Vec<_>>>()?;
        let links = Relay::open(&domain.folder.path().join("relay"), options)?
            .invite_all(&invitees, Duration::from_hours(1))?;
        let people =
            on_every_core(&links, |link| Puppet::enrol(link.as_ref().context("no link")?))?;

        match &mut postgres {
            Some(postgres) if !wrapper.is_empty() => postgres.start(wrapper)?,
            _ => domain.wrapper = wrapper,
        }
        Ok(Self { people, relay: domain.start(&flags)?, _domain: domain, postgres })
    }

    /// Of the relay and its database, so far.
    pub fn processor_seconds(&self) -> anyhow::Result<f64> {
        let database = self.postgres.as_ref().map(Postgres::id).transpose()?;
        [self.relay].into_iter().chain(database).map(process::seconds_with_children).sum()
    }
}

/// One connection for each, in order.
pub async fn dial_all<'a>(
    people: impl IntoIterator<Item = &'a Puppet>,
) -> anyhow::Result<Vec<Line>> {
    Ok(stream::iter(people).map(Puppet::dial).buffered(32).try_collect().await?)
}
