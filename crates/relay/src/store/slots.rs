//! Write-once slots, which decide the commit that wins each epoch.

use chisu_core::address::Address;
use chisu_core::ids::SlotName;
use chisu_core::payload::Bytes;
use chisu_link::proto::Slot;
use chisu_link::proto::slot::State;

use super::{STEP, Tx};
use crate::Error;
use crate::sql::params;

impl Tx<'_> {
    /// Whether this write won.
    pub fn write_slot_if_empty(
        &mut self,
        name: SlotName,
        writer: Address,
        content: Vec<u8>,
    ) -> Result<bool, Error> {
        let key = self.key.blind(SLOT, &name);
        if self.sql.scalar::<u64>("SELECT at FROM slot WHERE key = ?1", &params![key])?.is_some() {
            return Ok(false);
        }
        let expires_at = (self.now + self.options.retention).0;
        self.put(SLOT, key, &(writer, Bytes(content)), Some(expires_at)).map(|()| true)
    }

    pub fn read_slot(&mut self, name: SlotName) -> Result<Slot, Error> {
        let key = self.key.blind(SLOT, &name);
        let without_content = |state: State| Slot { state: state.into(), ..Slot::default() };
        match self.sql.scalar::<Vec<u8>>("SELECT value FROM slot WHERE key = ?1", &params![key])? {
            None => Ok(without_content(State::Empty)),
            Some(sealed) if sealed.is_empty() => Ok(without_content(State::Expired)),
            Some(sealed) => {
                let (writer, Bytes(content)): (Address, _) =
                    self.key.open(&(SLOT, key), &sealed)?;
                Ok(Slot { state: State::Written.into(), content, writer: writer.to_string() })
            }
        }
    }

    /// Empties some, and returns whether there were any.
    pub fn expire_slots(&mut self) -> Result<bool, Error> {
        let sql = "SELECT key FROM slot WHERE at > 0 AND at <= ?1 LIMIT ?2";
        let keys: Vec<(Vec<u8>,)> = self.sql.query(sql, &params![self.now.0, STEP])?;
        let (sql, nothing) = ("UPDATE slot SET value = ?2, at = 0 WHERE key = ?1", Vec::new());
        self.sql.execute_each(sql, keys.iter().map(|(key,)| params![*key, nothing]))?;
        Ok(!keys.is_empty())
    }
}

const SLOT: &str = "slot";
