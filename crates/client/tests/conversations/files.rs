//! Attachments.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use chisu_client::{Draft, EntryId, Error, Failure, Status};
use chisu_link::{LinkError, Refusal, Reply, Request};

use crate::world::*;

const QUIET: chisu_client::Meter = &|_, _| ();

fn content(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8).collect()
}

fn queue_file(person: &mut Person, to: &str, content: &[u8]) -> EntryId {
    let staged = person.stage("报告.pdf", content, QUIET).unwrap();
    person.queue_all(chat(to), &[Draft { file: Some(&staged), ..Draft::default() }]).unwrap()[0]
}

fn read(person: &mut Person, id: EntryId) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    person.read_file(id, &mut bytes, QUIET).map(|()| bytes)
}

/// Lets `allowed` pieces through, and counts all that get through.
fn meter_pieces(person: &Person, allowed: usize) -> Arc<AtomicUsize> {
    let count = Arc::new(AtomicUsize::new(0));
    let counted = count.clone();
    person.tap.set(move |request, forward| {
        let is_piece = matches!(&request, Request::GetBlob(_))
            || matches!(&request, Request::PutBlob(put) if !put.data.is_empty());
        if is_piece && counted.load(Ordering::Relaxed) == allowed {
            return Err(broken());
        }
        counted.fetch_add(is_piece.into(), Ordering::Relaxed);
        forward(request)
    });
    count
}

#[test]
fn a_file_of_any_length_arrives_and_never_replaces_another() {
    let (world, mut alice, mut bob) = World::talking();
    let folder = world.path("saved");
    for (length, name) in [(0, "报告.pdf"), (1, "报告 (2).pdf"), (1 << 20, "报告 (3).pdf")] {
        let id = queue_file(&mut alice, "bob", &content(length));
        settle([&mut alice, &mut bob]);
        assert_eq!(bob.save_file(id, &folder, QUIET).unwrap(), folder.join(name));
        assert_eq!(std::fs::read(folder.join(name)).unwrap(), content(length));
    }
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), 3);
}

#[test]
fn both_ways_resume_in_a_new_process_and_later_messages_keep_their_place() {
    let (world, mut alice, mut bob) = World::talking();
    let file = content(20 << 20);
    let id = queue_file(&mut alice, "bob", &file);
    alice.queue("bob", &["after the file"]);
    meter_pieces(&alice, 18);
    assert!(matches!(alice.client.sync(), Err(Error::Link(_))));
    let mut alice = world.open("alice");
    let pieces = meter_pieces(&alice, 99);
    settle([&mut alice, &mut bob]);
    assert!(pieces.load(Ordering::Relaxed) < 21);
    assert_eq!(bob.news(), ["", "after the file"]);

    meter_pieces(&bob, 18);
    assert!(matches!(read(&mut bob, id), Err(Error::Link(_))));
    let mut bob = world.open("bob");
    let pieces = meter_pieces(&bob, 99);
    assert!(read(&mut bob, id).unwrap() == file);
    assert_eq!(pieces.load(Ordering::Relaxed), 3);
}

#[test]
fn a_changed_file_is_refused_whole_and_can_be_fetched_again() {
    let (world, mut alice, mut bob) = World::talking();
    let id = queue_file(&mut alice, "bob", &content(200_000));
    settle([&mut alice, &mut bob]);
    bob.tap.set(|request, forward| {
        let mut reply = forward(request)?;
        if let Reply::GetBlob(piece) = &mut reply {
            let mut data = piece.data.to_vec();
            data[150_000] ^= 1;
            piece.data = data.into();
        }
        Ok(reply)
    });
    assert!(matches!(bob.save_file(id, &world.path("saved"), QUIET), Err(Error::BadFile)));
    assert_eq!(std::fs::read_dir(world.path("saved")).unwrap().count(), 0);
    bob.tap.clear();
    assert_eq!(read(&mut bob, id).unwrap(), content(200_000));
}

#[test]
fn a_forward_outlives_the_original_and_a_recall_deletes_the_copies() {
    let (world, mut alice, mut bob) = World::talking();
    let (kept, unsaved) =
        (queue_file(&mut alice, "bob", b"kept"), queue_file(&mut alice, "bob", b"lost"));
    settle([&mut alice, &mut bob]);
    read(&mut bob, kept).unwrap();
    world.clock.advance(31 * DAY);
    world.relay().sweep().unwrap();
    assert_eq!(std::fs::read_dir(world.path("relay/blobs")).unwrap().count(), 0);
    assert!(matches!(
        read(&mut bob, unsaved),
        Err(Error::Link(LinkError::Refused(Refusal::NoSuchBlob)))
    ));

    let mut carol = world.join("carol");
    let copy = bob.forward(kept, chat("carol"), QUIET).unwrap();
    alice.recall(kept).and_then(|_| alice.recall(unsaved)).unwrap();
    settle([&mut alice, &mut bob, &mut carol]);
    assert_eq!(read(&mut carol, copy).unwrap(), b"kept");
    let files = |home: &str| std::fs::read_dir(world.path(home).join("files")).unwrap().count();
    assert_eq!((files("alice"), files("bob")), (0, 1));
}

#[test]
fn a_file_that_a_restored_relay_lost_is_uploaded_again() {
    let (mut world, mut alice, mut bob) = World::talking();
    world.restart(|world| world.copy("relay", "copy"));
    let id = queue_file(&mut alice, "bob", b"twice");
    alice.sync();
    world.restart(|world| world.copy("copy", "relay"));
    world.clock.advance(DAY);
    alice.sync();
    bob.sync();
    assert_eq!(read(&mut bob, id).unwrap(), b"twice");
}

#[test]
fn a_file_past_the_quota_fails_and_holds_nothing_up() {
    let (mut world, mut alice, mut bob) = World::talking();
    world.restart(|world| world.options.blob_bytes = 100_000);
    let id = queue_file(&mut alice, "bob", &content(100_000));
    alice.send("bob", &["next"]);
    bob.sync();
    assert_eq!(
        (alice.status(id).unwrap(), bob.news()),
        (Status::Failed(Failure::Quota), vec!["next".to_owned()])
    );
}
