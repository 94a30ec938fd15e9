//! One app for each home, and getting its token to the browser.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use chisu_core::private_files;

use crate::terminal;

/// The home's app, which is this process or an earlier one.
pub struct Launch {
    home: PathBuf,
    /// Held for as long as this process serves the home.
    lock: Option<File>,
}

impl Launch {
    pub fn claim(home: &Path) -> anyhow::Result<Self> {
        let claim = || {
            private_files::create_dir(home)?;
            let file = private_files::open(&home.join(LOCK))?;
            let lock = match file.try_lock() {
                Ok(()) => Some(file),
                Err(TryLockError::WouldBlock) => None,
                Err(TryLockError::Error(error)) => return Err(error),
            };
            Ok(Self { home: std::path::absolute(home)?, lock })
        };
        claim().with_context(|| {
            format!("cannot use {}; check the path and its permissions", home.display())
        })
    }

    pub fn is_first(&self) -> bool {
        self.lock.is_some()
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Writes a page that leads to `address`, and that only this user can read.
    pub fn publish(&self, address: &str) -> anyhow::Result<()> {
        let page = format!("{BEFORE}{address}{AFTER}");
        private_files::remove(&self.page())
            .and_then(|()| private_files::write_new(&self.home, PAGE, page.as_bytes()))
            .with_context(|| {
                format!("cannot write {}; check the disk's free space", self.page().display())
            })
    }

    pub fn address(&self) -> anyhow::Result<String> {
        let page = fs::read_to_string(self.page()).unwrap_or_default();
        let address = page.strip_prefix(BEFORE).and_then(|rest| rest.strip_suffix(AFTER));
        address.map(Into::into).context("the app is still starting; try again in a moment")
    }

    pub fn show(&self, in_browser: bool) -> anyhow::Result<()> {
        writeln!(io::stdout(), "{}", self.address()?)?;
        if in_browser {
            self.open_window();
        }
        Ok(())
    }

    /// Opens the page and not the address, because every user can read a program's arguments.
    pub fn open_window(&self) {
        if let Err(error) = open::that_detached(self.page()) {
            terminal::say(format_args!("cannot open a browser ({error}); open the address in one"));
        }
    }

    fn page(&self) -> PathBuf {
        self.home.join(PAGE)
    }
}

impl Drop for Launch {
    fn drop(&mut self) {
        if self.is_first() {
            private_files::remove(&self.page()).ok();
        }
    }
}

const LOCK: &str = "app.lock";
const PAGE: &str = "app.html";
const BEFORE: &str =
    r#"<!doctype html><title>Chisu</title><meta http-equiv="refresh" content="0;url="#;
const AFTER: &str = "\">\n";
