//! Calling a partner's relay, at the addresses on its card and no others.

mod courier;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use chisu_core::codec::Wire;
use chisu_core::identity::RelayCard;
use chisu_core::ids::Route;
use chisu_core::limits::MAX_BATCH;
use chisu_link::proto::{ChangesReply, ChangesRequest, GreetRequest};
use chisu_link::{Call, Line, LinkError, Refusal, Request};
use tokio::time::{Instant, timeout};

pub(crate) use self::courier::run_couriers;
use crate::{Error, Shared};

/// This node's connection to each partner.
#[derive(Default)]
pub(crate) struct Lines(Mutex<HashMap<Route, Arc<tokio::sync::Mutex<State>>>>);

#[derive(Default)]
struct State {
    /// With the card that it was dialled by.
    line: Option<(RelayCard, Line)>,
    down_since: Option<Instant>,
    /// Of the last failure.
    cause: String,
    /// After a time-out, calls fail at once for a while, so that not every device waits one out.
    rest_until: Option<Instant>,
}

impl Shared {
    /// Asks the partner at `route`. No refusal of theirs can be taken for one of this relay's own.
    pub async fn ask<C: Call + Clone>(&self, route: Route, call: C) -> Result<C::Reply, Error> {
        let card = self.writer.run(move |tx| tx.partner(route)).await?.card;
        Ok(self.ask_at(&card, call).await?)
    }

    /// Takes in some of what has changed in a partner's directory, and says whether anything had. The
    /// first time, it only learns where to go on from.
    pub async fn read_changes(&self, card: &RelayCard) -> Result<bool, Error> {
        let (route, domain) = (card.domain.route(), card.domain.name.clone());
        let since = self.writer.run(move |tx| tx.partner(route)).await?.read_until;
        let ChangesReply { accounts, until } = self.ask_at(card, ChangesRequest { since }).await?;
        if since == Some(until) {
            return Ok(false);
        }
        let changed = accounts.iter().take(MAX_BATCH).filter_map(|it| Wire::from_wire(it).ok());
        let changed = changed.collect();
        self.writer.run(move |tx| tx.learn_changes(&domain, changed, (since, until))).await?;
        Ok(true)
    }

    async fn ask_at<C: Call + Clone>(
        &self,
        card: &RelayCard,
        call: C,
    ) -> Result<C::Reply, Refusal> {
        let lines = || self.lines.0.lock().unwrap_or_else(PoisonError::into_inner);
        let state = lines().entry(card.domain.route()).or_default().clone();
        let request: Request = call.into();
        let is_bulky =
            matches!(request, Request::GetBlob(_) | Request::Forward(_) | Request::Changes(_));
        let patience = if is_bulky { BULK_PATIENCE } else { PATIENCE };
        let mut answer = None;
        // A connection may have died since it was last used, and every call is safe to repeat.
        for _ in 0..2 {
            let line = self.line(card, &mut *state.lock().await).await?;
            answer = timeout(patience, line.exchange(request.clone())).await.ok();
            if !matches!(answer, Some(Err(LinkError::Broken(_)))) {
                break;
            }
            state.lock().await.line = None;
        }
        let state = &mut *state.lock().await;
        let answer =
            match answer.map(|it| it.and_then(|it| C::reply(it).ok_or(LinkError::BadReply))) {
                Some(Ok(reply)) => Ok(reply),
                Some(Err(LinkError::Refused(
                    refusal @ (Refusal::NoSuchBlob | Refusal::NotAPartner | Refusal::Quota),
                ))) => Err(refusal),
                Some(Err(error)) => return Err(self.fail(card, state, Some(error))),
                None => return Err(self.fail(card, state, None)),
            };
        if state.down_since.take().is_some() {
            tracing::info!(partner = %card.domain.name, "a partner answers again");
        }
        self.metrics.partner_up.get_or_create(&[("partner", card.domain.name.to_string())]).set(1);
        answer
    }

    async fn line(&self, card: &RelayCard, state: &mut State) -> Result<Line, Refusal> {
        if let Some((_, line)) = state.line.as_ref().filter(|(dialled, _)| dialled == card) {
            return Ok(line.clone());
        } else if state.rest_until.is_some_and(|until| Instant::now() < until) {
            return Err(state.refusal());
        }
        match self.dial(card).await {
            Ok(line) => Ok(state.line.insert((card.clone(), line)).1.clone()),
            Err(error) => Err(self.fail(card, state, error)),
        }
    }

    /// An error of `None` is a time-out, here and below.
    pub async fn dial(&self, card: &RelayCard) -> Result<Line, Option<LinkError>> {
        let dial = async {
            let line = Line::dial(card, Some(self.authority.link_key())).await?;
            let domain = self.authority.domain.name.to_string();
            line.call(GreetRequest { domain }).await.map(|_| line)
        };
        timeout(PATIENCE, dial).await.map_err(|_| None)?.map_err(Some)
    }

    fn fail(&self, card: &RelayCard, state: &mut State, error: Option<LinkError>) -> Refusal {
        let (partner, cause) = (card.domain.name.to_string(), cause(error.as_ref()));
        if state.down_since.is_none() || state.cause != cause {
            tracing::warn!(partner, cause, "a partner cannot be reached");
        }
        state.cause = cause;
        state.down_since.get_or_insert_with(Instant::now);
        self.metrics.partner_up.get_or_create(&[("partner", partner)]).set(0);
        (state.line, state.rest_until) = (None, error.is_none().then(|| Instant::now() + PATIENCE));
        match error {
            Some(LinkError::Refused(Refusal::NotAPartner)) => Refusal::NotAPartner,
            _ => state.refusal(),
        }
    }
}

pub(crate) fn cause(error: Option<&LinkError>) -> String {
    match error {
        None => "it timed out".into(),
        Some(LinkError::Refused(Refusal::NotAPartner)) => {
            "it has not added this domain's card".into()
        }
        Some(other) => other.to_string(),
    }
}

impl State {
    fn refusal(&self) -> Refusal {
        let is_lost = self.down_since.is_some_and(|since| since.elapsed() >= LOST_AFTER);
        if is_lost { Refusal::PartnerLost } else { Refusal::PartnerUnreachable }
    }
}

const PATIENCE: Duration = Duration::from_secs(4);
const BULK_PATIENCE: Duration = Duration::from_secs(45);
const LOST_AFTER: Duration = Duration::from_mins(10);
