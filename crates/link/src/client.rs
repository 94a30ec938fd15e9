//! The device's end, over TCP, for callers that block.

use std::sync::Arc;

use chisu_core::identity::RelayCard;
use chisu_crypto::sm2::SecretKey;

use crate::line::unreachable;
use crate::{Connection, Driver, Line, LinkError, Reply, Request, Transport};

/// The real transport: TCP, TLS and gRPC.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tcp;

impl Transport for Tcp {
    fn connect(
        &self,
        relay: &RelayCard,
        key: Option<&SecretKey>,
    ) -> Result<Arc<dyn Connection>, LinkError> {
        let failed = |error| unreachable("no socket", error);
        let driver = Driver::new().map_err(failed)?;
        let line = driver.run(Line::dial(relay, key)).map_err(failed)??;
        Ok(Arc::new(Blocking(line, driver)))
    }
}

/// Between calls nothing answers the relay's pings, so it closes a connection that lies idle.
struct Blocking(Line, Driver);

impl Connection for Blocking {
    fn exchange(&self, request: Request) -> Result<Reply, LinkError> {
        self.1
            .run(self.0.exchange(request))
            .map_err(|error| LinkError::Broken(error.to_string()))?
    }
}
