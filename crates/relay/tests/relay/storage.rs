//! Mail, slots, key packages and blobs.

use std::collections::HashSet;

use chisu_core::codec::Wire;
use chisu_link::Refusal;
use chisu_link::proto::slot::State;
use chisu_link::proto::{
    ClaimRequest, FetchRequest, PublishRequest, ReadSlotRequest, SubmitRequest, WriteSlotRequest,
};
use chisu_rig::{Puppet, envelope};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::domain::*;

on_both_databases!(
    sc1_is_stored_once_and_each_device_deletes_only_its_own_part,
    mailboxes_agree_with_a_model_through_repeats_limits_expiry_and_restarts,
    senders_at_once_each_keep_their_order,
    a_slot_has_one_winner_and_is_never_written_again,
    each_key_package_is_claimed_once_and_then_the_last_resort,
    a_blob_resumes_counts_against_its_owner_and_expires,
);

fn sc1_is_stored_once_and_each_device_deletes_only_its_own_part(domain: Domain) {
    let people = ["alice", "bob"].map(|name| domain.enrol(name));
    let [alice, bob] = people.each_ref().map(|it| it.connect().unwrap());
    let shared = envelope("shared".into(), &people.each_ref().map(Puppet::device));
    alice.call(SubmitRequest { envelopes: vec![shared; 2], counter: 0 }).unwrap();
    assert_eq!((domain.rows("body"), domain.rows("mail")), (1, 2));

    let delete = vec![bob.call(FetchRequest::default()).unwrap().mail.remove(0).id];
    let deletion = FetchRequest { delete, ..Default::default() };
    for _ in 0..2 {
        assert_eq!(alice.call(deletion.clone()).unwrap().mail, []);
        assert_eq!((domain.rows("body"), domain.rows("mail")), (1, 1));
    }
    assert_eq!(mail(&people[1]), ["shared"]);
    assert_eq!(bob.call(deletion).unwrap().mail, []);
    assert_eq!((domain.rows("body"), domain.rows("mail")), (0, 0));
}

fn mailboxes_agree_with_a_model_through_repeats_limits_expiry_and_restarts(mut domain: Domain) {
    const ROOM: usize = 12;
    (domain.options.mailbox_envelopes, domain.options.retention) = (ROOM as u64, 3 * DAY);
    domain.start();
    let people = ["a", "b", "c"].map(|name| domain.enrol(name));
    let connect = || people.each_ref().map(|it| it.connect().unwrap());
    let (mut links, mut random, mut today) = (connect(), StdRng::seed_from_u64(7), 0);
    // Each text with the day that it came.
    let mut model: [Vec<(String, u32)>; 3] = Default::default();
    let mut seen = HashSet::new();
    for step in 0..400 {
        let who = random.random_range(0..3);
        match random.random_range(0..40) {
            0 => {
                domain.start();
                links = connect();
            }
            1..=3 => {
                today += 1;
                domain.clock.advance(DAY);
                domain.relay().sweep().unwrap();
                let expired =
                    model.iter_mut().flat_map(|it| it.extract_if(.., |it| today - it.1 >= 3));
                seen.extend(expired.map(|_| "expiry"));
            }
            4..=17 => {
                let mut mail = links[who].call(FetchRequest::default()).unwrap().mail;
                mail.retain(|_| random.random_bool(0.6));
                model[who].retain(|(text, _)| !texts(&mail).contains(text));
                let delete = mail.iter().chain(&mail).map(|it| it.id.clone()).collect();
                links[who].call(FetchRequest { delete, ..Default::default() }).unwrap();
            }
            _ => {
                let (mut envelopes, mut refused) = (Vec::new(), 0);
                for letter in 0..random.random_range(1..4) {
                    let text = format!("{step}.{letter}");
                    let to: Vec<usize> =
                        (0..3).filter(|&it| it != who || random.random()).collect();
                    for &at in &to {
                        if model[at].len() < ROOM {
                            model[at].push((text.clone(), today));
                        } else {
                            refused += 1;
                            seen.insert("a full mailbox");
                        }
                    }
                    let devices: Vec<_> = to.iter().map(|&it| people[it].device()).collect();
                    envelopes.push(envelope(text.into(), &devices));
                }
                for _ in 0..random.random_range(1..3) {
                    let call = SubmitRequest { envelopes: envelopes.clone(), counter: 0 };
                    assert_eq!(
                        links[who].call(call).unwrap().skipped.len(),
                        refused,
                        "step {step}"
                    );
                }
            }
        }
        let found = texts(&links[who].call(FetchRequest::default()).unwrap().mail);
        assert!(found.iter().eq(model[who].iter().map(|it| &it.0)), "step {step}: {found:?}");
    }
    assert_eq!(seen.len(), 2, "{seen:?}");
    let bodies: HashSet<_> = model.iter().flatten().collect();
    assert_eq!((domain.rows("body"), domain.rows("mail")), (bodies.len(), model.concat().len()));
}

fn senders_at_once_each_keep_their_order(domain: Domain) {
    let people: Vec<_> = (0..8).map(|number| domain.enrol(&format!("p{number}"))).collect();
    let everybody = &people.iter().map(Puppet::device).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        for (index, person) in people.iter().enumerate() {
            scope.spawn(move || {
                let link = person.connect().unwrap();
                for number in 0..25 {
                    link.call(submit(&format!("{index} {number:02}"), everybody)).unwrap();
                }
            });
            scope.spawn(|| {
                let (link, mut all) = (person.connect().unwrap(), Vec::new());
                while all.len() < 200 {
                    let more = take_mail(&link);
                    assert!(!more.is_empty(), "only {} came", all.len());
                    all.extend(more);
                }
                all.sort_by_key(|text| text.as_bytes()[0]);
                assert!(all.len() == 200 && all.is_sorted_by(|a, b| a < b), "{all:?}");
            });
        }
    });
    assert_eq!((domain.rows("body"), domain.rows("mail")), (0, 0));
}

fn a_slot_has_one_winner_and_is_never_written_again(domain: Domain) {
    let (names, slot, watcher) = (["a", "b", "c", "d"], domain.new_slot(), domain.enrol("w"));
    let write = |person: &Puppet| {
        let (content, notify) =
            (person.credential.claim.address.to_string().into(), vec![watcher.device().to_wire()]);
        let write = WriteSlotRequest { name: slot.clone(), content, notify, ..Default::default() };
        person.connect().unwrap().call(write).unwrap()
    };
    let people = names.map(|name| domain.enrol(name));
    let answers = std::thread::scope(|scope| {
        people.each_ref().map(|it| scope.spawn(|| write(it))).map(|it| it.join().unwrap())
    });
    assert!(answers.iter().all(|it| *it == answers[0] && it.content == it.writer.as_bytes()));
    assert_eq!(mail(&watcher), ["<slot>"]);
    let read = watcher.connect().unwrap().call(ReadSlotRequest { name: slot.clone() }).unwrap();
    assert_eq!((read.state(), &read), (State::Written, &answers[0]));

    domain.clock.advance(31 * DAY);
    domain.relay().sweep().unwrap();
    let late = write(&watcher);
    assert_eq!((late.state(), late.content), (State::Expired, Vec::new()));
}

fn each_key_package_is_claimed_once_and_then_the_last_resort(domain: Domain) {
    let [alice, bob, carol] = ["alice", "bob", "carol"].map(|name| domain.enrol(name));
    let (one_use, last_resort) = (vec![vec![1], vec![2]], Some(vec![9]));
    let publish = PublishRequest { one_use, last_resort, ..Default::default() };
    bob.connect().unwrap().call(publish).unwrap();
    let (link, devices) =
        (alice.connect().unwrap(), [&bob, &carol].map(|it| it.device().to_wire()));
    let mut claimed: Vec<_> = (0..4)
        .map(|_| link.call(ClaimRequest { devices: devices.to_vec() }).unwrap().key_packages)
        .collect();
    claimed[..2].sort();
    assert_eq!(claimed, [1, 2, 9, 9].map(|byte| [vec![byte], vec![]]));
}

fn a_blob_resumes_counts_against_its_owner_and_expires(mut domain: Domain) {
    domain.options.blob_bytes = 3 << 20;
    let [alice, bob] = ["alice", "bob"].map(|name| domain.enrol(name));
    let blob = Blob::of(&alice);
    blob.put(&alice, 2).unwrap();
    assert_eq!(refusal(blob.check(&bob)), Refusal::NoSuchBlob);
    domain.start();
    blob.put(&alice, 5).unwrap();
    blob.check(&bob).unwrap();

    assert_eq!(refusal(Blob::of(&alice).put(&alice, 5)), Refusal::Quota);
    Blob::of(&bob).put(&bob, 5).unwrap();
    domain.clock.advance(31 * DAY);
    domain.relay().sweep().unwrap();
    assert_eq!(refusal(blob.check(&bob)), Refusal::NoSuchBlob);
    let files = std::fs::read_dir(domain.data().join("blobs")).into_iter().flatten();
    assert_eq!((domain.rows("blob"), domain.rows("piece"), files.count()), (0, 0, 0));
    Blob::of(&alice).put(&alice, 5).unwrap();
}
