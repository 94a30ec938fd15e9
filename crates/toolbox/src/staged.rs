//! A file that gets its name only when it is whole.
//!
//! On Linux it has no name at all until then, so that not even `kill -9` leaves a part behind.
//! Elsewhere, and on file systems that cannot do that, it has an interim name.

use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// Where a file is to go. Dropping it leaves no file behind.
pub struct Staged {
    path: PathBuf,
    interim: Option<TempPath>,
    is_key: bool,
}

impl Staged {
    /// A key replaces nothing. A file that is not private takes the permissions of the one it replaces.
    pub(crate) fn create(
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

    /// The name that the file has for now, if any. A process that ends on a signal should remove it.
    pub fn interim_name(&self) -> Option<&Path> {
        self.interim.as_deref()
    }

    /// Puts the file in place.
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
    with_interim_name(folder, |name| options.create_new(true).open(name))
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
    use std::fs;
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
}
