//! Write-once slots, which decide the commit that wins each epoch.

use chisu_core::address::Address;
use chisu_core::ids::SlotName;
use chisu_core::limits::MESSAGE_LIFETIME;
use chisu_core::payload::Bytes;
use chisu_link::proto::Slot;
use chisu_link::proto::slot::State;

use super::{SWEEP_STEP, Tx};
use crate::Error;

impl Tx<'_> {
    /// Whether this write won.
    pub fn write_slot_if_empty(
        &mut self,
        name: SlotName,
        writer: Address,
        content: Vec<u8>,
    ) -> Result<bool, Error> {
        let key = self.key.blind(SLOT, &name);
        let sealed = self.key.seal(&(SLOT, key), &(writer, Bytes(content)), &mut self.random);
        let sql = "INSERT INTO slot VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
        Ok(self.execute(sql, (key, sealed, (self.now + MESSAGE_LIFETIME).0))? > 0)
    }

    pub fn read_slot(&self, name: SlotName) -> Result<Slot, Error> {
        let key = self.key.blind(SLOT, &name);
        let without_content = |state: State| Slot { state: state.into(), ..Slot::default() };
        match self.scalar::<Option<Vec<u8>>>("SELECT value FROM slot WHERE key = ?1", [key])? {
            None => Ok(without_content(State::Empty)),
            Some(None) => Ok(without_content(State::Expired)),
            Some(Some(sealed)) => {
                let (writer, Bytes(content)): (Address, _) =
                    self.key.open(&(SLOT, key), &sealed)?;
                Ok(Slot { state: State::Written.into(), content, writer: writer.to_string() })
            }
        }
    }

    /// Returns how many it emptied in this step.
    pub fn expire_slots(&self) -> Result<usize, Error> {
        self.execute(
            "UPDATE slot SET value = NULL WHERE key IN
             (SELECT key FROM slot WHERE value IS NOT NULL AND expires_at <= ?1 LIMIT ?2)",
            (self.now.0, SWEEP_STEP),
        )
    }
}

const SLOT: &str = "slot";
