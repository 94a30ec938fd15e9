//! The demonstration's end at a terminal: a chat window for each of its people.

use std::io::{self, IsTerminal};
use std::path::Path;

use chisu_client::{Client, RecoveryCode};
use chisu_core::environment::Random;

use super::PEOPLE;
use super::page::{field, heading, line};
use crate::app::Running;

/// Whether somebody is there to press Ctrl-C.
pub fn has_audience() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Returns once both people have quit.
pub fn serve(
    clients: [Client; 2],
    folder: &Path,
    passphrase: &str,
    in_browser: bool,
) -> anyhow::Result<()> {
    for mut client in clients {
        // Without one, a window would first ask its person to write one down.
        client.set_recovery_code(&RecoveryCode::random(&mut Random::system()))?;
    }
    heading("Now chat as both of them")?;
    let mut apps = Vec::new();
    for name in PEOPLE {
        let app = Running::unlocked(&folder.join(name), passphrase)?;
        field(name, app.address()?)?;
        if in_browser {
            app.open_window();
        }
        apps.push(app);
    }
    field("passphrase", format_args!("{passphrase}, for a window that is locked"))?;
    line("\nCtrl-C ends the demonstration, and deletes the domain.")?;
    apps.into_iter().try_for_each(Running::wait)
}
