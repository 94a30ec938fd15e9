//! Where a result goes: a file that appears when it is whole, or a stream.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use chisu_toolbox::Staged;
use chisu_toolbox::destination::{self, Content};

use super::screen::Screen;
use super::{Named, named, unbuffered};

/// Dropping it before [`finish`](Self::finish) leaves no file behind.
pub struct Output {
    target: Named<File>,
    staged: Option<Staged>,
    /// Present if the target is a terminal.
    screen: Option<Screen>,
}

impl Output {
    /// No path, or `-`, is standard output. `key_files` are canonical.
    pub fn create(
        path: Option<&Path>,
        content: Content,
        key_files: &[PathBuf],
    ) -> anyhow::Result<Self> {
        let path = named(path);
        let name = path.map_or("standard output".into(), |path| path.display().to_string());
        let (file, staged) = match path {
            None => (unbuffered(io::stdout())?, None),
            Some(path) => destination::open(path, content, key_files)
                .with_context(|| format!("cannot write {name}"))?,
        };
        staged.as_ref().and_then(Staged::interim_name).map(remove_on_interrupt).transpose()?;
        let screen = file.is_terminal().then(Screen::default);
        let output = Self { target: Named { name, file }, staged, screen };
        if matches!(content, Content::Binary | Content::Raw(false)) {
            output.expect_binary()?;
        }
        Ok(output)
    }

    /// Refuses a terminal.
    pub fn expect_binary(&self) -> anyhow::Result<()> {
        ensure!(
            self.screen.is_none(),
            "the result is binary, which a terminal cannot show; add -o FILE"
        );
        Ok(())
    }

    /// The file, if nobody sees it before [`finish`](Self::finish).
    pub fn staged(&mut self) -> Option<&mut Named<File>> {
        self.staged.is_some().then_some(&mut self.target)
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        if let Some(screen) = self.screen {
            self.target.write_all(screen.finish().as_bytes())?;
        }
        let Named { name, file } = self.target;
        let Some(staged) = self.staged else { return Ok(()) };
        staged.publish(&file).with_context(|| format!("cannot write {name}"))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(screen) = &mut self.screen else { return self.target.write(bytes) };
        self.target.write_all(screen.show(bytes).as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.target.flush()
    }
}

fn remove_on_interrupt(interim: &Path) -> io::Result<()> {
    let interim = interim.to_owned();
    crate::process::on_interrupt(move || drop(fs::remove_file(&interim)))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// The handler ends its process, so the test runs itself again as a child.
    #[test]
    fn ctrl_c_removes_an_interim_name() {
        use std::process::{self, Command};
        use std::{env, thread, time};

        const FOLDER: &str = "CHISU_TEST_INTERIM_FOLDER";
        if let Some(folder) = env::var_os(FOLDER) {
            let interim = Path::new(&folder).join("interim");
            fs::write(&interim, "part").unwrap();
            remove_on_interrupt(&interim).unwrap();
            assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
            Command::new("sh")
                .args(["-c", &format!("kill -INT {}", process::id())])
                .status()
                .unwrap();
            return thread::sleep(time::Duration::from_secs(60));
        }
        let (folder, mut child) =
            (tempfile::tempdir().unwrap(), Command::new(env::current_exe().unwrap()));
        let output =
            child.arg("ctrl_c_removes_an_interim_name").env(FOLDER, folder.path()).output();
        assert_eq!(output.unwrap().status.code(), Some(crate::process::INTERRUPTED));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
