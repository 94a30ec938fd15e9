//! A relay's backup, its return, and the move to PostgreSQL.

use chisu_core::passphrase::Cost;
use chisu_core::profile::Profile;
use chisu_link::Refusal;
use chisu_relay::{Error, Relay, Standing};
use chisu_rig::Puppet;

use crate::domain::*;

on_both_databases!(
    a_restore_brings_back_mail_and_blobs_and_no_revoked_device,
    a_restore_keeps_what_was_decided_about_a_name_and_its_next_holder,
    a_backup_made_under_load_is_of_one_moment,
    a_restore_that_fails_changes_nothing,
);

fn a_restore_brings_back_mail_and_blobs_and_no_revoked_device(mut domain: Domain) {
    let [alice, bob, thief, idler] = ["alice", "bob", "thief", "idler"].map(|it| domain.enrol(it));
    let (blob, unused) = (Blob::of(&alice), domain.invite("carol"));
    blob.put(&alice, 5).unwrap();
    send(&alice, "before", &[&bob]);
    let backup = back_up(&domain);
    send(&alice, "after", &[&bob]);
    domain.relay().revoke(&name("thief"), Some(thief.device())).unwrap();
    domain.relay().set_suspended(&name("idler"), true).unwrap();

    domain.stop();
    restore(&domain, PASSPHRASE, &backup).unwrap();
    domain.start();
    assert_eq!(mail(&bob), ["before"]);
    blob.check(&bob).unwrap();
    assert_eq!(refusal(thief.connect()), Refusal::Revoked);
    assert_eq!(refusal(idler.connect()), Refusal::Suspended);
    assert!(Puppet::redeem(&unused).is_err());
    domain.relay().audit(|_| Ok::<_, Error>(())).unwrap();
}

fn a_restore_keeps_what_was_decided_about_a_name_and_its_next_holder(mut domain: Domain) {
    let people = ["reset", "left", "replaced"];
    for who in people {
        domain.enrol(who);
        let profile = Profile { display_name: "old".parse().unwrap(), ..Profile::default() };
        domain.relay().set_profile(&name(who), profile).unwrap();
        domain.relay().set_suspended(&name(who), true).unwrap();
    }
    let backup = back_up(&domain);
    Puppet::enrol(&domain.relay().reset(&name("reset"), DAY).unwrap()).unwrap();
    domain.relay().set_suspended(&name("reset"), true).unwrap();
    people[1..].iter().for_each(|who| domain.relay().offboard(&name(who)).unwrap());
    domain.enrol("replaced");

    domain.stop();
    domain.clock.advance(DAY);
    restore(&domain, PASSPHRASE, &backup).unwrap();
    domain.start();
    let next = domain.enrol("replaced");
    domain.start();
    next.connect().unwrap();
    let found = domain.relay().people().unwrap();
    let found: Vec<_> =
        found.iter().map(|it| (it.standing, it.profile.display_name.as_str())).collect();
    assert_eq!(
        found,
        [(Standing::Offboarded, ""), (Standing::Active, ""), (Standing::Suspended, "old")]
    );
}

fn a_backup_made_under_load_is_of_one_moment(mut domain: Domain) {
    let people = ["alice", "bob"].map(|name| domain.enrol(name));
    let (link, both) = (people[0].connect().unwrap(), people.each_ref().map(Puppet::device));
    let send = |number: usize| drop(link.call(submit(&number.to_string(), &both)).unwrap());
    (0..300).for_each(send);
    let backup = std::thread::scope(|scope| {
        let backup = scope.spawn(|| back_up(&domain));
        (300..500).take_while(|_| !backup.is_finished()).for_each(send);
        backup.join().unwrap()
    });
    domain.stop();
    restore(&domain, PASSPHRASE, &backup).unwrap();
    domain.start();
    let count = domain.rows("body");
    let expected: Vec<_> = (0..count.max(300)).map(|number| number.to_string()).collect();
    assert_eq!(people.each_ref().map(mail), [expected.clone(), expected]);
    assert_eq!(domain.rows("mail"), 2 * count);
}

fn a_restore_that_fails_changes_nothing(mut domain: Domain) {
    let alice = domain.enrol("alice");
    Blob::of(&alice).put(&alice, 5).unwrap();
    let (backup, foreign) = (back_up(&domain), back_up(&Domain::called("example.com")));
    send(&alice, "after", &[&alice]);
    let running = restore(&domain, PASSPHRASE, &backup);
    assert!(matches!(running, Err(Error::AlreadyServing(_) | Error::NodesRunning)), "{running:?}");

    domain.stop();
    let mut changed = backup.clone();
    changed[backup.len() - 100] ^= 1;
    assert!(matches!(restore(&domain, "wrong", &backup), Err(Error::Backup(_))));
    for damaged in [&changed[..], &backup[..backup.len() - 1], &backup[..backup.len() / 2], b""] {
        assert!(matches!(restore(&domain, PASSPHRASE, damaged), Err(Error::Backup(_))));
    }
    assert!(matches!(restore(&domain, PASSPHRASE, &foreign), Err(Error::OtherBackup(_))));
    std::fs::write(domain.data().join("revocations.log"), "0123\n").unwrap();
    assert!(matches!(restore(&domain, PASSPHRASE, &backup), Err(Error::OtherJournal(_))));
    domain.start();
    assert_eq!(mail(&alice), ["after"]);
}

#[test]
fn a_domain_moves_to_postgres_whole_and_its_backup_comes_back_to_sqlite() {
    let mut domain = Domain::new();
    let [alice, bob] = ["alice", "bob"].map(|name| domain.enrol(name));
    let (blob, unused) = (Blob::of(&alice), domain.invite("carol"));
    blob.put(&alice, 5).unwrap();
    send(&alice, "in SQLite", &[&bob]);
    let Some(()) = domain.use_new_postgres_database() else { return };
    let (folder, options) = (domain.data(), domain.options.clone());
    let migrate = || Relay::migrate(&folder, options.database.as_ref().unwrap(), options.clone());
    assert!(matches!(migrate(), Err(Error::AlreadyServing(_))));
    domain.stop();
    assert!(matches!(Relay::open(&folder, options.clone()), Err(Error::NotMigrated)));
    assert!(migrate().unwrap().join("relay.db").exists());
    assert!(matches!(Relay::open(&folder, Default::default()), Err(Error::DatabaseMissing(_))));

    domain.start();
    send(&Puppet::enrol(&unused).unwrap(), "in PostgreSQL", &[&bob]);
    blob.check(&bob).unwrap();
    let backup = back_up(&domain);
    domain.stop();
    std::fs::remove_dir_all(&folder).unwrap();
    domain.options.database = None;
    restore(&domain, PASSPHRASE, &backup).unwrap();
    domain.start();
    assert_eq!(mail(&bob), ["in SQLite", "in PostgreSQL"]);
    blob.check(&bob).unwrap();
}

fn back_up(domain: &Domain) -> Vec<u8> {
    let (mut backup, cost) = (Vec::new(), Cost { memory_kib: 8, passes: 1, lanes: 1 });
    domain.relay().back_up(PASSPHRASE, cost, &mut backup).unwrap();
    backup
}

fn restore(domain: &Domain, passphrase: &str, backup: &[u8]) -> Result<(), Error> {
    Relay::restore(&domain.data(), domain.options.clone(), passphrase, backup).map(drop)
}

const PASSPHRASE: &str = "correct horse";
