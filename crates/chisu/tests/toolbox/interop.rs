//! Files that other implementations wrote.

use serde_json::Value;

use crate::{Desk, feed};

#[test]
fn every_case_gives_what_its_producer_meant() {
    let desk = Desk::new();
    let cases: Vec<Value> = serde_json::from_slice(&desk.read("cases.json")).unwrap();
    assert!(cases.len() >= 56);
    for case in cases {
        let field = |name: &str| case[name].as_str().unwrap_or_default();
        let (name, key, input) = (field("name"), field("key"), field("input"));
        let printed = |line: &str| String::from_utf8(desk.run(line)).unwrap().trim_end().to_owned();
        match field("op") {
            "pubkey" => assert_eq!(
                printed(&format!("key public {key} --format hex")),
                field("expect"),
                "{name}"
            ),
            "key-unwrap" => {
                desk.run(&format!("key unwrap -k {key} -o {name} {input}"));
                assert_eq!(printed(&format!("key public {name} --format hex")), field("expect"));
            }
            "sm2-decrypt" => {
                assert_eq!(
                    desk.run(&format!("sm2 decrypt -k {key} {input}")),
                    desk.read(field("expect")),
                    "{name}"
                );
            }
            "sm2-verify" => {
                let line = format!(
                    "sm2 verify -k {key} -s {} --id={} {input}",
                    field("signature"),
                    field("id")
                );
                let code = feed(&mut desk.command(&line), &[]).status.code();
                assert_eq!(code, Some(i32::from(case["expect"] == false)), "{name}");
            }
            "sm4-decrypt" => {
                let mut line = format!("sm4 decrypt {input}");
                for option in ["mode", "key_hex", "iv", "aad", "padding", "digest", "iterations"] {
                    if let Some(value) = case.get(option) {
                        line += &format!(
                            " --{} {}",
                            option.trim_end_matches("_hex"),
                            value.to_string().trim_matches('"')
                        );
                    }
                }
                line += match input.rsplit('.').next() {
                    _ if case.get("passphrase").is_some() => " --openssl",
                    Some("hex") => " --encoding hex",
                    Some("b64") => " --encoding base64",
                    _ => "",
                };
                assert_eq!(desk.run(&line), desk.read(field("expect")), "{name}");
            }
            other => panic!("{name} has the unknown op {other}"),
        }
    }
}
