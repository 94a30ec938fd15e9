//! A file that gets its name only when it is whole.
//!
//! On Linux it has no name at all until then, so that not even `kill -9` leaves a part behind.
//! Elsewhere, and on file systems that cannot do that, a signal handler removes its interim name.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

pub struct Staged {
    path: PathBuf,
    interim: Option<TempPath>,
    is_key: bool,
}

impl Staged {
    /// A key replaces nothing. A file that is not private takes the permissions of the one it replaces.
    pub fn create(
        path: PathBuf,
        is_private: bool,
        is_key: bool,
        replaced: Option<&Metadata>,
    ) -> io::Result<(File, Self)> {
        let mut options = File::options();
        options.write(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if is_private || replaced.is_some() { 0o600 } else { 0o666 },
        );
        let (file, interim) = match nameless::create(folder(&path), options.clone()) {
            Some(file) => (file, None),
            None => named(folder(&path), options).map(|(file, name)| (file, Some(name)))?,
        };
        #[cfg(unix)]
        if let Some(replaced) = replaced {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away. For anybody else it stays theirs.
            fchown(&file, Some(replaced.uid()), Some(replaced.gid())).ok();
        }
        if let Some(replaced) = replaced.filter(|_| !is_private) {
            file.set_permissions(replaced.permissions())?;
        }
        Ok((file, Self { path, interim, is_key }))
    }

    pub fn publish(self, file: &File) -> io::Result<()> {
        // Wait for the disk only where a power cut could lose something that has no other copy.
        if self.is_key || self.path.exists() {
            file.sync_all()?;
        }
        let interim = match self.interim {
            Some(interim) => interim,
            None if nameless::link(file, &self.path).is_ok() => return Ok(()),
            None => with_interim_name(folder(&self.path), |name| nameless::link(file, name))?.1,
        };
        if self.is_key {
            interim.persist_noclobber(&self.path)
        } else {
            interim.persist(&self.path)
        }
        .map_err(|error| error.error)
    }
}

fn named(folder: &Path, mut options: OpenOptions) -> io::Result<(File, TempPath)> {
    let (file, interim) = with_interim_name(folder, |name| options.create_new(true).open(name))?;
    let name = interim.to_path_buf();
    crate::process::on_interrupt(move || drop(fs::remove_file(&name)))?;
    Ok((file, interim))
}

fn with_interim_name<T>(
    folder: &Path,
    create: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<(T, TempPath)> {
    Ok(tempfile::Builder::new().prefix(".chisu-").make_in(folder, create)?.into_parts())
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;

    use rustix::fs::{AtFlags, CWD, OFlags, linkat};

    use super::{File, OpenOptions, Path, PathBuf, io};

    pub fn create(folder: &Path, mut options: OpenOptions) -> Option<File> {
        let file = options.custom_flags(OFlags::TMPFILE.bits().cast_signed()).open(folder).ok()?;
        handle(&file).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, OpenOptions, Path, io};

    pub fn create(_: &Path, _: OpenOptions) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_file_with_an_interim_name_takes_its_place_only_when_published() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        fs::write(&path, "old").unwrap();
        let (mut file, interim) =
            named(folder.path(), File::options().write(true).clone()).unwrap();
        file.write_all(b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        Staged { path: path.clone(), interim: Some(interim), is_key: false }
            .publish(&file)
            .unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    /// The handler ends its process, so the test runs itself again as a child.
    #[cfg(unix)]
    #[test]
    fn ctrl_c_removes_an_interim_name() {
        use std::process::{self, Command};
        use std::{env, thread, time};

        const FOLDER: &str = "CHISU_TEST_INTERIM_FOLDER";
        if let Some(folder) = env::var_os(FOLDER) {
            let _staged = named(folder.as_ref(), File::options().write(true).clone()).unwrap();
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
