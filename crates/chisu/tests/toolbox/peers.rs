//! OpenSSL and Bouncy Castle read what we write, and we read what they write.

use std::env;
use std::ffi::OsString;
use std::io::Write;

use crate::{Desk, noise, succeeds};

/// The path in `variable`. Without it a test cannot run, which in CI is a failure.
fn peer(variable: &str) -> Option<OsString> {
    let path = env::var_os(variable);
    if path.is_none() {
        assert!(env::var("CI").as_deref() != Ok("true"), "{variable} is not set");
        // Past the harness, which hides what a passing test prints.
        writeln!(std::io::stderr(), "DID NOT RUN: a toolbox test needs {variable}").unwrap();
    }
    path
}

fn with_openssl(test: impl FnOnce(&Desk, &dyn Fn(&str) -> Vec<u8>)) {
    let Some(path) = peer("CHISU_TEST_OPENSSL") else { return };
    let desk = Desk::new();
    test(&desk, &|line| {
        succeeds(&mut desk.program(&path, &line.replace('#', "env:CHISU_PASSPHRASE")), &[])
    });
}

#[test]
fn openssl_reads_our_keys_ciphertexts_and_signatures() {
    with_openssl(|desk, openssl| {
        desk.write("message", noise(2_000_000));
        for (key, option) in [("plain.key", ""), ("hybrid.key", "--hybrid")] {
            desk.run(&format!("key generate {option} -o {key}"));
            desk.write("public", desk.run(&format!("key public {key}")));
            let public = openssl(&format!("pkey -in {key} -pubout -outform der"));
            assert_eq!(public, desk.run(&format!("key public {key} --format der")));
            desk.run("sm2 encrypt -r public message -o encrypted");
            assert!(
                openssl(&format!("pkeyutl -decrypt -inkey {key} -in encrypted"))
                    == desk.read("message")
            );
            desk.run(&format!("sm2 sign -k {key} --id bob message -o signature"));
            openssl("dgst -sm3 -verify public -sigopt distid:bob -signature signature message");
        }
        desk.write("mac.key", "secret");
        desk.write("list", openssl("dgst -sm3 -hmac secret message"));
        desk.run("sm3 --hmac mac.key --check list");
    });
}

#[test]
fn openssl_enc_files_go_both_ways() {
    with_openssl(|desk, openssl| {
        for (mode, ours, theirs) in [
            ("cbc", "", "-pbkdf2"),
            ("cbc", "--encoding base64", "-pbkdf2 -a"),
            ("ctr", "--digest sm3 --iterations 7", "-md sm3 -iter 7"),
            ("cfb", "--digest SHA512", "-md sha512 -pbkdf2"),
            ("ofb", "--no-pbkdf2", ""),
            ("ecb", "--no-pbkdf2 --digest md5", "-md md5"),
        ] {
            let (ours, theirs) = (
                format!("--mode {mode} --openssl {ours}"),
                format!("enc -sm4-{mode} -pass # {theirs}"),
            );
            desk.run(&format!("sm4 encrypt {ours} long.txt -o encrypted"));
            assert_eq!(openssl(&format!("{theirs} -d -in encrypted")), desk.read("long.txt"));
            let encrypted = openssl(&format!("{theirs} -in long.txt"));
            assert_eq!(
                desk.pipe(&format!("sm4 decrypt {ours}"), &encrypted),
                desk.read("long.txt")
            );
        }
    });
}

#[test]
fn every_key_file_that_openssl_writes_is_read() {
    with_openssl(|desk, openssl| {
        openssl(
            "req -x509 -newkey ec -pkeyopt group:P-256 -nodes -keyout p256.key -subj /CN=ca -out ca.pem",
        );
        openssl(
            "x509 -new -force_pubkey a-pub.pem -subj /CN=leaf -CA ca.pem -CAkey p256.key -out leaf.pem",
        );
        for line in [
            "pkcs8 -topk8 -passout # -v2 sm4-cbc -v2prf hmacWithSM3 -in a-pkcs8.pem",
            "pkcs8 -topk8 -passout # -v2 aes-128-cbc -v2prf hmacWithSHA1 -outform der -in a-pkcs8.pem",
            "pkcs8 -topk8 -passout # -v2 des3 -v2prf hmacWithSHA512 -in a-pkcs8.pem",
            "pkcs8 -topk8 -passout # -v1 PBE-SHA1-3DES -in a-pkcs8.pem",
            "pkcs8 -topk8 -passout # -scrypt -in a-pkcs8.pem",
            "ec -passout # -sm4 -in a-pkcs8.pem",
            "ec -passout # -aes256 -in a-pkcs8.pem",
            "ec -passout # -des3 -in a-pkcs8.pem",
            "ec -param_enc explicit -in a-pkcs8.pem",
            "ec -no_public -outform der -in a-pkcs8.pem",
            "ec -pubout -conv_form compressed -param_enc explicit -in a-pkcs8.pem",
            "pkey -text -in a-pkcs8.pem",
            "pkcs12 -export -passout # -inkey a-pkcs8.pem -in a-cert.pem",
            "req -new -subj /CN=a -key a-pkcs8.pem",
            "x509 -outform der -in a-cert.pem",
            "crl2pkcs7 -nocrl -certfile ca.pem -certfile leaf.pem",
        ] {
            desk.write("key", openssl(line));
            assert_eq!(desk.run("key public key"), desk.read("a-pub.pem"), "{line}");
        }
        desk.refuses("key public p256.key", 1, "not an SM2 key");
        desk.write("rsa.key", openssl("genrsa 1024"));
        desk.refuses("key public rsa.key", 1, "rsaEncryption");
    });
}

#[test]
fn bouncy_castle_reads_ours_and_we_read_its_key_store() {
    let Some(jar) = peer("CHISU_TEST_BOUNCY_CASTLE") else { return };
    let desk = Desk::new();
    for line in [
        "key convert a-pkcs8.pem --format der -o private",
        "key public a-pkcs8.pem --format der -o public",
        "sm2 encrypt -r public --layout c1c3c2 long.txt -o C1C3C2",
        "sm2 encrypt -r public --layout c1c2c3 long.txt -o C1C2C3",
        "sm2 encrypt -r public --layout der long.txt -o der",
        "sm2 encrypt -r public --layout envelope long.txt -o by-key",
        "sm2 encrypt -r a-cert.pem --layout envelope long.txt -o by-certificate",
        "sm2 sign -k private long.txt -o signature",
        "sm4 encrypt --mode cbc --openssl long.txt -o salted",
    ] {
        desk.run(line);
    }
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/toolbox/BouncyCastle.java");
    succeeds(desk.program("java", "-cp").arg(jar).arg(source), &[]);
    assert_eq!(desk.run("key public store.pfx"), desk.read("a-pub.pem"));
}
