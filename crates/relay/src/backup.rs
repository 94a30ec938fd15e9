//! A whole domain as a stream of records that suits either database: sealed in a backup, or passed
//! straight from SQLite to PostgreSQL.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use chisu_core::address::Domain;
use chisu_core::codec::{Malformed, V1, Wire};
use chisu_core::environment::Timestamp;
use chisu_core::passphrase::Cost;
use chisu_core::payload::Bytes;
use chisu_core::private_files;
use chisu_core::sealed::{Header, Identity, Recipient, Sealer};
use chisu_link::Refusal;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use zeroize::Zeroizing;

use crate::admin::RESTORE;
use crate::authority::{Authority, KeyFiles};
use crate::blob_files::BlobFiles;
use crate::folder::Folder;
use crate::journal::{Entry, Journal};
use crate::sql::{Column, Mode, Postgres, Row, Sql, Value};
use crate::store::Tx;
use crate::store::schema::{self, MIGRATIONS, TABLES};
use crate::{DatabaseUrl, Error, Options, Relay};

/// What a restore did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Restored {
    /// The domain.
    pub domain: Domain,
    /// When the backup was made.
    pub made_at: Timestamp,
    /// How many lines of the folder's log of revocations were whole, and how many were not.
    pub log_lines: (usize, usize),
    /// Where the SQLite data that it replaced now is.
    pub set_aside: Option<PathBuf>,
}

#[derive(MlsSize, MlsEncode, MlsDecode)]
struct Head {
    version: V1,
    schema: u32,
    made_at: Timestamp,
    keys: KeyFiles,
    journal: Vec<Entry>,
}

/// Some rows of one table. `None` ends the stream.
type Record = Option<(String, Vec<Vec<Cell>>)>;

#[derive(MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
enum Cell {
    Integer(u64) = 1u8,
    Blob(Bytes) = 2u8,
}

impl Relay {
    /// Writes the database and the keys as they are at one moment, sealed under `passphrase`. The
    /// relay goes on serving meanwhile.
    pub fn back_up(
        &self,
        passphrase: &str,
        cost: Cost,
        to: impl Write + Send,
    ) -> Result<(), Error> {
        let mut random = self.0.options.environment.random.clone();
        let sealer = Sealer::new(&[Recipient::Passphrase(passphrase, cost)], &mut random);
        let sealer = sealer.map_err(unusable)?;
        self.act("backup", self.domain(), |_| Ok(()))?;
        piped(|pipe| self.export(pipe), |pipe| sealer.seal(pipe, to).map_err(unusable))
    }

    /// Puts a backup in place of whatever `folder` and the database hold of its domain, or changes
    /// nothing. Invitations and key packages are void afterwards, and what the folder's own log has
    /// revoked stays revoked.
    pub fn restore(
        folder: &Path,
        options: Options,
        passphrase: &str,
        mut from: impl Read + Send,
    ) -> Result<Restored, Error> {
        let header = Header::read(&mut from).map_err(unusable)?;
        let opener = header.unlock(&[Identity::Passphrase(passphrase)]).map_err(unusable)?;
        let (folder, now) = (Folder(folder.into()), options.environment.clock.now());
        private_files::create_dir(&folder.0).map_err(Error::file(&folder.0))?;
        folder.check_owner()?;
        let _not_serving = folder.lock()?;
        let staging = tempfile::tempdir_in(&folder.0).map_err(Error::file(&folder.0))?;
        let stage = Folder(staging.path().into());
        let mut sql = stage.connect(&options, 0)?;
        let (domain, made_at, log_lines) = sql.transact(Mode::Rebuild, |sql| {
            let files = options.database.is_none().then(|| BlobFiles::new(&stage.0));
            let (head, authority) = piped(
                |pipe| opener.open(from, pipe).map_err(unusable),
                |mut pipe| {
                    let head: Head = read_record(&mut pipe)?;
                    let authority = Authority::new(&head.keys, &folder.0)?;
                    if !head.keys.fit(&folder.0) {
                        return Err(Error::OtherBackup(folder.0.clone()));
                    } else if schema::version(sql)? > 0 {
                        Tx::new(sql, &authority, &options).check_keys()?;
                    }
                    schema::clear(sql)?;
                    import(sql, files.as_ref(), head.schema, pipe).map(|()| (head, authority))
                },
            )?;
            let journal = Journal::new(&folder.0, &authority.storage);
            let log_lines = journal.count()?;
            head.keys.write(&folder.0)?;
            journal.keep(head.journal)?;
            let mut tx = Tx::new(sql, &authority, &options);
            tx.void_invitations().and_then(|()| tx.void_packages())?;
            journal.read()?.into_iter().try_for_each(|entry| entry.replay(&mut tx))?;
            tx.record(RESTORE, &authority.domain.name)?;
            tx.settle().map(|()| (authority.domain.name.clone(), head.made_at, log_lines))
        })?;
        drop(sql);
        let set_aside = folder.set_data_aside(now)?;
        folder.take_data(&stage).map(|()| Restored { domain, made_at, log_lines, set_aside })
    }

    /// Moves the domain in `folder` from SQLite into an empty PostgreSQL database, whole or not at
    /// all. Returns where the old data now is.
    pub fn migrate(folder: &Path, to: &DatabaseUrl, options: Options) -> Result<PathBuf, Error> {
        let relay = match Self::open(folder, Options { database: None, ..options }) {
            Err(Error::DatabaseMissing(folder)) => return Err(Error::NothingToMigrate(folder)),
            opened => opened?,
        };
        let _not_serving = relay.0.folder.lock()?;
        let sql: &mut dyn Sql = &mut Postgres::new(to.clone(), 0);
        sql.transact(Mode::Rebuild, |sql| {
            if schema::version(sql)? > 0 {
                return Err(Error::DatabaseInUse);
            }
            piped(
                |pipe| relay.export(pipe),
                |mut pipe| import(sql, None, read_record::<Head>(&mut pipe)?.schema, pipe),
            )?;
            Tx::new(sql, &relay.0.authority, &relay.0.options).record("migrate", relay.domain())
        })?;
        let now = relay.0.options.environment.clock.now();
        drop(relay);
        Ok(Folder(folder.into()).set_data_aside(now)?.unwrap_or_default())
    }

    fn export(&self, to: impl Write) -> Result<(), Error> {
        let (relay, to) = (&self.0, &mut BufWriter::new(to));
        let files = relay.options.database.is_none().then(|| BlobFiles::new(&relay.folder.0));
        let (keys, journal) = (KeyFiles::read(&relay.folder.0)?, relay.journal.read()?);
        let (schema, made_at) = (MIGRATIONS.len() as u32, relay.options.environment.clock.now());
        write_record(to, &Head { version: V1, schema, made_at, keys, journal })?;
        relay.folder.connect(&relay.options, 0)?.transact(Mode::Snapshot, |sql| {
            TABLES.iter().try_for_each(|shape| {
                shape.read(sql, |rows| {
                    if let (Some(files), "blob") = (&files, shape.0) {
                        rows.iter().try_for_each(|row| export_file(files, &row[0], to))?;
                    }
                    write_rows(to, shape.0, rows)
                })
            })
        })?;
        write_record(to, &Record::None)?;
        to.flush().map_err(unusable)
    }
}

/// A blob's file, as the rows that PostgreSQL would have.
fn export_file(files: &BlobFiles, key: &Value, to: &mut impl Write) -> Result<(), Error> {
    let (blinded, mut start) = (Column::read(key.clone()).unwrap_or_default(), 0);
    loop {
        let data = match files.read_piece(blinded, start as u64) {
            // It has not begun, or it has expired meanwhile.
            Err(Error::Refused(Refusal::NoSuchBlob)) => return Ok(()),
            read => read?,
        };
        let length = data.len() as i64;
        if length == 0 {
            return Ok(());
        }
        write_rows(to, PIECE, vec![vec![key.clone(), Value::Integer(start), Value::Blob(data)]])?;
        start += length;
    }
}

/// Fills an empty database at the stream's version, and then brings it up to this one.
fn import(
    sql: &mut dyn Sql,
    files: Option<&BlobFiles>,
    version: u32,
    mut from: impl Read,
) -> Result<(), Error> {
    let scripts =
        MIGRATIONS.get(..version as usize).ok_or(Error::NewerDatabase(version as usize))?;
    schema::migrate(sql, scripts)?;
    while let Some((table, rows)) = read_record::<Record>(&mut from)? {
        let value = |cell| match cell {
            Cell::Integer(number) => Value::Integer(number as i64),
            Cell::Blob(bytes) => Value::Blob(bytes.0),
        };
        let rows = rows.into_iter().map(|row| row.into_iter().map(value).collect());
        match files.filter(|_| table == PIECE) {
            None => schema::insert(sql, &table, &rows.collect::<Vec<_>>())?,
            Some(files) => {
                for (key, start, data) in rows.filter_map(Row::from_values) {
                    let (start, data): (u64, Vec<u8>) = (start, data);
                    files.resume(key, start, start + data.len() as u64)?.append(&data)?;
                }
            }
        }
    }
    schema::migrate(sql, MIGRATIONS)
}

fn write_rows(to: &mut impl Write, table: &str, rows: Vec<Vec<Value>>) -> Result<(), Error> {
    let cell = |value| match value {
        Value::Integer(number) => Cell::Integer(number as u64),
        Value::Blob(bytes) => Cell::Blob(Bytes(bytes)),
    };
    let rows = rows.into_iter().map(|row| row.into_iter().map(cell).collect()).collect();
    write_record(to, &Record::Some((table.into(), rows)))
}

fn write_record(to: &mut impl Write, record: &impl Wire) -> Result<(), Error> {
    let bytes = Zeroizing::new(record.to_wire());
    let written = to.write_all(&(bytes.len() as u32).to_be_bytes());
    written.and_then(|()| to.write_all(&bytes)).map_err(unusable)
}

fn read_record<T: Wire>(from: &mut impl Read) -> Result<T, Error> {
    let (mut length, mut bytes) = ([0; 4], Zeroizing::new(Vec::new()));
    let read = from.read_exact(&mut length);
    let read =
        read.and_then(|()| from.take(u32::from_be_bytes(length).into()).read_to_end(&mut bytes));
    let record = read.ok().map(|_| T::from_wire(&bytes));
    record.unwrap_or(Err(Malformed::Encoding)).map_err(unusable)
}

/// Runs both ends of a pipe, and succeeds only if both do. The error is that of the end that failed
/// first, as the other then only finds the pipe closed.
fn piped<T>(
    write: impl FnOnce(&io::PipeWriter) -> Result<(), Error> + Send,
    read: impl FnOnce(BufReader<&io::PipeReader>) -> Result<T, Error>,
) -> Result<T, Error> {
    let ((reader, writer), first) = (io::pipe().map_err(Error::system)?, OnceLock::new());
    let note = |error| drop(first.set(error));
    let result = std::thread::scope(|scope| {
        scope.spawn(move || write(&writer).map_err(note));
        let reader = reader;
        read(BufReader::new(&reader)).map_err(note)
    });
    first.into_inner().map_or_else(|| result.map_err(|()| Error::system("a pipe broke")), Err)
}

fn unusable(cause: impl ToString) -> Error {
    Error::Backup(cause.to_string())
}

const PIECE: &str = "piece";
