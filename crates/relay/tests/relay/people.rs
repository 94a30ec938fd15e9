//! The directory, what an admin does to people, and the log of it.

use chisu_core::address::Name;
use chisu_core::codec::Wire;
use chisu_core::profile::Profile;
use chisu_link::Refusal;
use chisu_link::proto::{FetchRequest, FindRequest};
use chisu_relay::{Error, Invitee, Standing, Value};
use chisu_rig::Puppet;

use crate::domain::*;

on_both_databases!(
    people_are_found_by_pinyin_and_no_row_names_them,
    a_suspended_person_is_cut_off_at_once_and_loses_no_mail,
    the_next_holder_of_a_name_inherits_nothing,
    the_audit_log_shows_any_change_gap_or_missing_end,
);

fn people_are_found_by_pinyin_and_no_row_names_them(domain: Domain) {
    let invitee = |number: usize| Invitee {
        name: name(&format!("staff{number}")),
        is_known: false,
        display_name: Some(["张三丰", "李四光"][number % 2].parse().unwrap()),
        department: Some(["研发部", "财务部", "研发部"][number % 3].parse().unwrap()),
    };
    let invitees: Vec<_> = (0..300).map(invitee).collect();
    let links = domain.relay().invite_all(&invitees, DAY).unwrap();
    let joined =
        [0, 1, 4, 299].map(|number| Puppet::enrol(links[number].as_ref().unwrap()).unwrap());
    let find = |text| found(&joined[0], text);
    assert_eq!(find("zsf"), ["staff0", "staff4"]);
    assert_eq!(find("lisi yanfa"), ["staff299"]);
    assert_eq!(find("财务"), ["staff1", "staff4"]);
    assert_eq!(domain.relay().people().unwrap().len(), 300);

    for value in domain.relay().dump().unwrap().into_iter().flat_map(|it| it.rows).flatten() {
        let Value::Blob(bytes) = value else { continue };
        let text = String::from_utf8_lossy(&bytes);
        assert!(!["staff", "张三", "研发", "example"].iter().any(|word| text.contains(word)));
    }
}

fn a_suspended_person_is_cut_off_at_once_and_loses_no_mail(mut domain: Domain) {
    let [alice, bob] = ["alice", "bob"].map(|name| domain.enrol(name));
    let link = bob.connect().unwrap();
    std::thread::scope(|scope| {
        let waiting =
            scope.spawn(|| link.call(FetchRequest { wait_ms: 25_000, ..Default::default() }));
        domain.relay().set_suspended(&name("bob"), true).unwrap();
        assert_eq!(send(&alice, "kept", &[&bob]), []);
        assert_eq!(refusal(waiting.join().unwrap()), Refusal::Suspended);
    });
    assert_eq!(refusal(link.call(submit("no", &[alice.device()]))), Refusal::Suspended);
    domain.start();
    assert_eq!(refusal(bob.connect()), Refusal::Suspended);
    domain.relay().set_suspended(&name("bob"), false).unwrap();
    domain.start();
    assert_eq!((mail(&bob), mail(&alice)), (vec!["kept".into()], vec![]));
}

fn the_next_holder_of_a_name_inherits_nothing(mut domain: Domain) {
    domain.options.blob_bytes = 3 << 20;
    domain.start();
    let [alice, old] = ["alice", "bob"].map(|name| domain.enrol(name));
    let profile = Profile { display_name: "老王".parse().unwrap(), ..Profile::default() };
    domain.relay().set_profile(&name("bob"), profile).unwrap();
    Blob::of(&old).put(&old, 5).unwrap();
    send(&alice, "for the old one", &[&old]);
    domain.relay().set_suspended(&name("bob"), true).unwrap();
    domain.relay().offboard(&name("bob")).unwrap();
    assert_eq!(domain.relay().people().unwrap()[1].standing, Standing::Offboarded);
    assert_eq!((found(&alice, "bob"), domain.rows("mail")), (vec![], 0));

    let new = domain.enrol("bob");
    domain.start();
    assert_eq!(refusal(old.connect()), Refusal::Revoked);
    assert_eq!(send(&alice, "for the old one", &[&old]), [Refusal::UnknownDevice]);
    assert_eq!(mail(&new), NOTHING);
    let person = domain.relay().person(&name("bob")).unwrap();
    assert_eq!((person.profile, person.devices), (Profile::default(), vec![new.device()]));
    Blob::of(&new).put(&new, 5).unwrap();
}

fn the_audit_log_shows_any_change_gap_or_missing_end(domain: Domain) {
    domain.enrol("alice");
    domain.relay().set_suspended(&name("alice"), true).unwrap();
    domain.relay().offboard(&name("alice")).unwrap();
    let audit = || {
        let mut lines = Vec::new();
        let verdict = domain.relay().audit(|deed| {
            lines.push(format!("{} {}", deed.action, deed.subject));
            Ok(())
        });
        verdict.map(|()| lines)
    };
    let all =
        ["found example.org", "invite alice", "suspend alice", "revoke alice", "offboard alice"];
    assert_eq!(audit().unwrap(), all);
    domain.tamper("DELETE FROM audit WHERE number = 5");
    assert!(matches!(audit(), Err(Error::AuditBroken(5))));
    // Later entries fill the gap with a sound chain.
    ["bob", "carol"].iter().for_each(|name| drop(domain.invite(name)));
    assert!(matches!(audit(), Err(Error::AuditBroken(5))));
    for (statement, at) in [
        ("DELETE FROM audit WHERE number = 3", 3),
        ("UPDATE audit SET value = (SELECT value FROM audit WHERE number = 1) WHERE number = 2", 2),
        ("DELETE FROM audit", 1),
    ] {
        domain.tamper(statement);
        assert!(matches!(audit(), Err(Error::AuditBroken(number)) if number == at), "{statement}");
    }
}

fn found(by: &Puppet, text: &str) -> Vec<String> {
    let reply = by.connect().unwrap().call(FindRequest { text: text.into() }).unwrap();
    reply.people.iter().map(|it| <(Name, Profile)>::from_wire(it).unwrap().0.to_string()).collect()
}
