//! Files between the window and the vault. None is ever served as something that a browser runs.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::IntoResponse;
use chisu_client::{Attachment, EntryId, Error};
use futures_util::TryStreamExt;
use imagesize::ImageType;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use tokio_util::io::{ReaderStream, StreamReader, SyncIoBridge};

use super::api::blocking;
use super::calls::OneMessage;
use super::failure::{Cause, Failure, Outcome};
use super::guard::Token;
use super::session::{Desk, Unlocked};
use super::state::{App, hold};

/// The right to save one file once. A browser's download cannot carry the session's key.
pub struct Ticket {
    token: Token,
    message: EntryId,
    file: Attachment,
    made_at: Instant,
}

#[derive(Deserialize)]
pub struct Named {
    name: String,
}

/// Seals the request's body into the home, and returns a handle for `send`.
pub async fn stage(
    Unlocked(app, session): Unlocked,
    Query(Named { name }): Query<Named>,
    body: Body,
) -> Outcome<Json<String>> {
    // The idle lock must not cut off a file that somebody has sent and walked away from.
    let busy = session.clone();
    let pieces = body.into_data_stream().inspect_ok(move |_| busy.touch());
    let input = SyncIoBridge::new(StreamReader::new(pieces.map_err(io::Error::other)));
    let work = move |desk: &mut Desk| {
        let (staged, handle) = (desk.client.stage(&name, input, &|_, _| ())?, Token::random());
        hold(&desk.session.pending).files.insert(handle.reveal().into(), staged);
        Ok(Json(handle.reveal().into()))
    };
    blocking(move || session.work(app, work)).await
}

/// Whether a file is fetched unasked, for a preview.
pub fn may_be_picture(file: &Attachment) -> bool {
    let extension = file.name.rsplit_once('.').unwrap_or_default().1.to_ascii_lowercase();
    file.size <= MAX_PICTURE_BYTES && ["png", "jpg", "jpeg", "gif", "webp"].contains(&&*extension)
}

/// A message's file, if its own bytes say that it is a raster picture of a bearable size.
pub async fn picture(
    Unlocked(app, session): Unlocked,
    Json(OneMessage { id }): Json<OneMessage>,
) -> Outcome<impl IntoResponse> {
    let work = move |desk: &mut Desk| {
        let (id, mut bytes) = (id.parse()?, Vec::new());
        if may_be_picture(&attachment(desk, id)?) {
            desk.metered(id, |client, meter| client.read_file(id, &mut bytes, meter))?;
        }
        let kind = picture_type(&bytes)
            .ok_or_else(|| Failure::new(Cause::NotAPicture, "the file has no preview"))?;
        Ok(([(CONTENT_TYPE, kind)], Bytes::from(bytes)))
    };
    blocking(move || session.work(app, work)).await
}

/// Fetches and checks the whole of a message's file, and returns the path that saves it.
pub fn fetch(desk: &mut Desk, OneMessage { id }: OneMessage) -> Outcome<String> {
    let message = id.parse()?;
    let (file, token) = (attachment(desk, message)?, Token::random());
    desk.metered(message, |client, meter| client.read_file(message, io::sink(), meter))?;
    let (path, tickets) =
        (format!("/download/{}", token.reveal()), &mut hold(&desk.session.pending).tickets);
    tickets.retain(Ticket::is_fresh);
    tickets.push(Ticket { token, message, file, made_at: Instant::now() });
    Ok(path)
}

pub async fn download(
    State(app): State<Arc<App>>,
    Path(token): Path<String>,
) -> Result<impl IntoResponse, StatusCode> {
    let session = app.session().ok_or(StatusCode::NOT_FOUND)?;
    let is_it = |ticket: &mut Ticket| ticket.token.matches(token.as_bytes());
    let ticket = hold(&session.pending).tickets.extract_if(.., is_it).next();
    let Ticket { message, file, .. } =
        ticket.filter(Ticket::is_fresh).ok_or(StatusCode::NOT_FOUND)?;

    let (reader, writer) = tokio::io::duplex(PIECE_BYTES);
    let mut output = SyncIoBridge::new(writer);
    // After a failure the body falls short of its length, so the browser discards it.
    tokio::task::spawn_blocking(move || {
        session.work(app, |desk| Ok(desk.client.read_file(message, &mut output, &|_, _| ())?)).ok();
        output.shutdown()
    });
    // The browser makes the name safe for its own system.
    let name = utf8_percent_encode(&file.name, NON_ALPHANUMERIC);
    let headers = [
        (CONTENT_TYPE, "application/octet-stream".into()),
        (CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}")),
        (CONTENT_LENGTH, file.size.to_string()),
    ];
    Ok((headers, Body::from_stream(ReaderStream::with_capacity(reader, PIECE_BYTES))))
}

impl Ticket {
    fn is_fresh(&self) -> bool {
        self.made_at.elapsed() < TICKET_LIFETIME
    }
}

fn attachment(desk: &Desk, id: EntryId) -> Outcome<Attachment> {
    let file = desk.client.entry(id)?.message().and_then(|message| message.post.file.clone());
    Ok(file.ok_or(Error::NoFile(id))?)
}

fn picture_type(bytes: &[u8]) -> Option<&'static str> {
    let size = imagesize::blob_size(bytes).ok()?;
    let kind = match imagesize::image_type(bytes).ok()? {
        ImageType::Png => "image/png",
        ImageType::Jpeg => "image/jpeg",
        ImageType::Gif => "image/gif",
        ImageType::Webp => "image/webp",
        _ => return None,
    };
    (size.width.saturating_mul(size.height) <= MAX_PIXELS).then_some(kind)
}

const MAX_PICTURE_BYTES: u64 = 20 << 20;

/// A small file can unpack to gigabytes.
const MAX_PIXELS: usize = 64_000_000;

const PIECE_BYTES: usize = 256 << 10;
const TICKET_LIFETIME: Duration = Duration::from_secs(30);
