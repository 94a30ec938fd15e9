//! What passes between domains, and what a partner's relay cannot do.

use chisu_core::codec::Wire;
use chisu_core::invitation::PartnerCard;
use chisu_link::proto::forward_request::consignment::Item;
use chisu_link::proto::forward_request::{Consignment, Notice};
use chisu_link::proto::{
    ClaimRequest, FetchRequest, FindRequest, ForwardRequest, GreetRequest, LookupRequest,
    PublishRequest, ReadSlotRequest, Slot, WriteSlotRequest, slot,
};
use chisu_link::{Call, Driver, Refusal, Session as _};
use chisu_relay::{Error, Session};
use chisu_rig::envelope;

use crate::domain::*;

on_both_databases!(mail_for_a_partner_waits_on_disk_until_it_answers);

fn mail_for_a_partner_waits_on_disk_until_it_answers(mut home: Domain) {
    let mut away = Domain::called("example.com");
    let (alice, bob) = (home.enrol("alice"), away.enrol("bob"));
    assert_eq!(send(&alice, "too early", &[&bob]), [Refusal::NotAPartner]);
    befriend(&home, &away);
    send(&alice, "first", &[&bob]);
    assert_eq!(take_mail(&bob.connect().unwrap()), ["first"]);
    assert!((0..10_000).any(|_| home.relay().partners().unwrap()[0].queued == 0));
    away.stop();
    let texts: Vec<_> = (0..20).map(|number| number.to_string()).collect();
    texts.iter().for_each(|text| assert_eq!(send(&alice, text, &[&bob]), []));
    home.start();
    // Past the turn of the node that has stopped.
    home.clock.advance(DAY);
    let status = home.relay().partners().unwrap().remove(0);
    assert!(status.queued == 20 && status.fault.is_some());

    away.start();
    assert_eq!(take_mail(&bob.connect().unwrap()), texts);
    send(&bob, "back", &[&alice]);
    assert_eq!(take_mail(&alice.connect().unwrap()), ["back"]);
    let blob = Blob::of(&alice);
    blob.put(&alice, 5).and_then(|()| blob.check(&bob)).unwrap();

    home.relay().remove_partner(away.relay().domain()).unwrap();
    assert_eq!(send(&alice, "too late", &[&bob]), [Refusal::NotAPartner]);
    assert_eq!(refusal(blob.check(&bob)), Refusal::NotAPartner);
}

#[test]
fn a_partner_is_known_by_its_key_and_speaks_only_for_its_own_people() {
    let [home, rogue, third] = ["example.org", "example.com", "example.net"].map(Domain::called);
    let (alice, carol) = (home.enrol("alice"), third.enrol("carol"));
    let greet = |domain: &str| GreetRequest { domain: domain.into() };
    let line = home.relay().session(Some(card(&rogue).0.public_key().unwrap()));
    assert_eq!(ask(&line, greet("example.com")).err(), Some(Refusal::NotAPartner));
    befriend(&home, &rogue);
    befriend(&home, &third);
    assert_eq!(ask(&line, greet("example.net")).err(), Some(Refusal::NotAPartner));
    ask(&line, greet("example.com")).unwrap();

    let write =
        |name, writer: &str| WriteSlotRequest { name, writer: writer.into(), ..Default::default() };
    for writer in ["alice@example.org", "carol@example.net"] {
        assert_eq!(
            ask(&line, write(home.new_slot(), writer)).err(),
            Some(Refusal::WrongCredential)
        );
    }
    ask(&line, write(home.new_slot(), "mallory@example.com")).unwrap();

    // It is no device, and cannot reach a third domain through this one.
    assert!(
        ask(&line, FetchRequest::default()).is_err() && ask(&line, FindRequest::default()).is_err()
    );
    assert!(ask(&line, write(third.new_slot(), "mallory@example.com")).is_err());
    assert!(ask(&line, LookupRequest { addresses: vec!["carol@example.net".into()] }).is_err());
    let publish = PublishRequest { last_resort: Some(vec![9]), ..Default::default() };
    carol.connect().unwrap().call(publish).unwrap();
    let claim = ClaimRequest { devices: vec![carol.device().to_wire()] };
    assert_eq!(alice.connect().unwrap().call(claim.clone()).unwrap().key_packages, [[9]]);
    assert_eq!(ask(&line, claim).unwrap().key_packages, [[0; 0]]);

    // Nor can it fill another domain's slot, or pass on that domain's mail.
    let (slots, both) = ([home.new_slot(), third.new_slot()], [alice.device(), carol.device()]);
    let slot = Slot { state: 1, content: vec![1], writer: "carol@example.net".into() };
    let notices = slots.clone().map(|name| {
        Item::Notice(Notice {
            name,
            slot: Some(slot.clone()),
            notify: vec![alice.device().to_wire()],
        })
    });
    let items = notices.into_iter().chain([Item::Envelope(envelope("from afar".into(), &both))]);
    let consignments = items.map(|item| Consignment { id: vec![1], item: Some(item) }).collect();
    ask(&line, ForwardRequest { consignments }).unwrap();
    assert_eq!(mail(&alice), ["from afar"]);
    for name in slots {
        let read = alice.connect().unwrap().call(ReadSlotRequest { name }).unwrap();
        assert_eq!(read.state(), slot::State::Empty);
    }
    send(&alice, "behind it in the queue", &[&carol]);
    assert_eq!(take_mail(&carol.connect().unwrap()), ["behind it in the queue"]);

    home.relay().remove_partner(rogue.relay().domain()).unwrap();
    assert_eq!(ask(&line, ForwardRequest::default()).err(), Some(Refusal::NotAPartner));
}

#[test]
fn a_card_cannot_take_the_place_of_this_domain_or_of_a_partner() {
    let [home, away, twin] = ["example.org", "example.com", "example.com"].map(Domain::called);
    befriend(&home, &away);
    away.relay().remove_partner(home.relay().domain()).unwrap();
    let fault = home.relay().partners().unwrap().remove(0).fault;
    assert_eq!(fault.as_deref(), Some("it has not added this domain's card"));
    assert!(matches!(home.relay().add_partner(card(&home)), Err(Error::PartnerClash(_))));
    assert!(matches!(home.relay().add_partner(card(&twin)), Err(Error::PartnerKeyChanged(_))));
}

fn card(domain: &Domain) -> PartnerCard {
    domain.relay().partner_card().unwrap()
}

fn befriend(one: &Domain, other: &Domain) {
    one.relay().add_partner(card(other)).unwrap();
    other.relay().add_partner(card(one)).unwrap();
}

fn ask<C: Call>(line: &Session, call: C) -> Result<C::Reply, Refusal> {
    let reply = Driver::new().unwrap().run(line.handle(call.into())).unwrap()?;
    Ok(C::reply(reply).unwrap())
}
