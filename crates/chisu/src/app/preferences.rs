//! How the window looks and when it locks. They apply before unlocking, so they lie beside the vault.

use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::terminal;

#[derive(Clone, Copy, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct Preferences {
    /// With none, the browser's.
    pub language: Option<Language>,
    /// With none, the system's.
    theme: Option<Theme>,
    notifications: Notifications,
    /// How long nobody must touch a window before the app locks. With 0 it never does.
    pub idle_seconds: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Language {
    En,
    Zh,
}

#[derive(Clone, Copy, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
enum Theme {
    Light,
    Dark,
}

/// What a desktop notification tells.
#[derive(Clone, Copy, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
enum Notifications {
    Off,
    Name,
    Text,
}

impl Default for Preferences {
    /// A desktop may keep its notifications, so they hold no text unless that is asked for.
    fn default() -> Self {
        Self {
            language: None,
            theme: None,
            notifications: Notifications::Name,
            idle_seconds: 30 * 60,
        }
    }
}

impl Preferences {
    /// A damaged file must not keep anybody from their messages.
    pub fn load(home: &Path) -> Self {
        let path = home.join(FILE);
        let Ok(bytes) = std::fs::read(&path) else { return Self::default() };
        serde_json::from_slice(&bytes).unwrap_or_else(|error| {
            terminal::say(format_args!(
                "cannot read {} ({error}), so the settings are the defaults",
                path.display()
            ));
            Self::default()
        })
    }

    pub fn save(&self, home: &Path) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(home)?;
        file.write_all(&serde_json::to_vec_pretty(self)?)?;
        file.as_file().sync_all()?;
        Ok(file.persist(home.join(FILE)).map(drop)?)
    }
}

const FILE: &str = "app.json";
