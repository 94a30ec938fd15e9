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
            ("cbc", "--salt-length 16", "-pbkdf2 -saltlen 16"),
            ("ctr", "--salt-length 3 --digest sha512-256", "-pbkdf2 -saltlen 3 -md sha512-256"),
            ("cbc", "--salt-length 0 --encoding base64", "-pbkdf2 -nosalt -a"),
            ("cbc", "--salt-length 0 --no-pbkdf2", "-nosalt"),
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
            "pkcs12 -export -passout # -keypbe NONE -inkey a-pkcs8.pem -in a-cert.pem",
            "pkcs12 -export -passout # -nokeys -in leaf.pem -certfile ca.pem",
            "pkcs12 -export -passout # -nokeys -certpbe NONE -in a-cert.pem",
            "pkcs12 -export -passout # -nokeys -legacy -in a-cert.pem",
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
fn keys_open_under_each_cipher_and_only_with_their_passphrase() {
    with_openssl(|desk, openssl| {
        desk.write("wrong", "incorrect horse");
        let write_key = |command: &str| {
            let providers = "-provider default -provider legacy";
            desk.write(
                "key",
                openssl(&format!("{command} {providers} -passout # -in a-pkcs8.pem")),
            );
        };
        for (command, choices) in [
            ("pkcs8 -topk8 -v2 ", "sm4-ctr sm4-cfb sm4-ofb sm4-ecb rc2-40 rc2-64 rc2-128 des-ede"),
            ("pkcs8 -topk8 -v2 aes-128-", "ecb cbc cfb ofb"),
            ("pkcs8 -topk8 -v2 aes-192-", "ecb cbc cfb ofb"),
            ("pkcs8 -topk8 -v2 aes-256-", "ecb cbc cfb ofb"),
            ("pkcs8 -topk8 -v2 des-", "ecb cbc cfb ofb"),
            ("pkcs8 -topk8 -v2 sm4 -v2prf hmacWith", "MD5 SHA512-224 SHA512-256"),
            ("pkcs8 -topk8 -v1 PBE-SHA1-", "2DES DES RC2-40 RC2-64 RC2-128"),
            ("pkcs8 -topk8 -v1 PBE-MD5-", "DES RC2-64"),
            ("ec -", "sm4-ctr sm4-cfb sm4-ofb aes-256-ctr des des-ede-cbc des-ede3-ofb rc2"),
        ] {
            for choice in choices.split(' ') {
                write_key(&format!("{command}{choice}"));
                assert_eq!(desk.run("key public key"), desk.read("a-pub.pem"), "{command}{choice}");
                desk.refuses("key public key --passphrase-file wrong", 1, "wrong passphrase");
            }
        }
        for unread in [
            "pkcs8 -topk8 -v2 camellia128",
            "pkcs8 -topk8 -v1 PBE-SHA1-RC4-128",
            "pkcs8 -topk8 -v2 aes-128-wrap-pad",
            "ec -aria128",
        ] {
            write_key(unread);
            desk.refuses("key public key", 1, "convert it with `openssl pkey`");
        }
    });
}

#[test]
fn a_key_store_may_have_any_passphrase_even_an_empty_one() {
    with_openssl(|desk, openssl| {
        for (passphrase, options) in ["", "尺素😀"].into_iter().flat_map(|text| {
            ["", "-legacy", "-nokeys", "-nokeys -legacy"].map(|options| (text, options))
        }) {
            desk.write("phrase", format!("{passphrase}\n"));
            let export = "pkcs12 -export -inkey a-pkcs8.pem -in a-cert.pem -passout file:phrase";
            desk.write("store", openssl(&format!("{export} {options}")));
            assert_eq!(
                desk.run("key public store --passphrase-file phrase"),
                desk.read("a-pub.pem")
            );
            desk.refuses("key public store", 1, "wrong passphrase");
        }
    });
}

#[test]
fn a_signature_is_read_as_openssl_prints_it() {
    with_openssl(|desk, openssl| {
        for style in ["-hex", "-hex -c", "-hex -r"] {
            let sign = format!("dgst -sm3 -sign a-pkcs8.pem -sigopt distid:bob {style} text.txt");
            desk.write("signature", openssl(&sign));
            desk.run("sm2 verify -k a-pub.pem --id bob -s signature text.txt");
            desk.refuses("sm2 verify -k a-pub.pem --id bob -s signature long.txt", 1, "not match");
        }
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
    for store in ["store.pfx", "certificates.pfx"] {
        assert_eq!(desk.run(&format!("key public {store}")), desk.read("a-pub.pem"));
    }
}
