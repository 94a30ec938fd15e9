//! `serve` and `admin`: running a domain.

mod admin;
mod invite;
mod lists;
mod serve;
mod sheet;

use std::path::PathBuf;

use chisu_relay::Options;

pub use self::admin::{Admin, admin};
pub use self::serve::{Serve, serve};

/// Where a domain is kept.
#[derive(clap::Args)]
struct Place {
    /// The domain's folder: its keys and, unless it is in PostgreSQL, its database
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// PostgreSQL, as postgres://USER@HOST:PORT/NAME. Give one with a password in the variable
    #[arg(long, global = true, value_name = "URL", env = "CHISU_DATABASE", hide_env_values = true)]
    database: Option<String>,
}

impl Place {
    /// The URL is parsed here because clap would print a bad one, password and all.
    fn options(&self) -> anyhow::Result<Options> {
        let database = self.database.as_deref().filter(|url| !url.is_empty());
        let mut names = ["SUDO_USER", "USER", "USERNAME"].into_iter().map(std::env::var);
        let operator = names.find_map(Result::ok).unwrap_or_default();
        Ok(Options {
            database: database.map(str::parse).transpose()?,
            operator,
            ..Options::default()
        })
    }
}
