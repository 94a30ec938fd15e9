//! Shell completions and man pages.

use crate::Desk;

#[test]
fn each_shell_gets_the_nested_commands_and_their_options() {
    let desk = Desk::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = String::from_utf8(desk.run(&format!("completions {shell}"))).unwrap();
        assert!(script.contains("unwrap") && script.contains("no-prefix"), "{shell}");
    }
}

#[test]
fn each_command_gets_a_man_page() {
    let desk = Desk::new();
    desk.run("man new/man1");
    let page = |name: &str| String::from_utf8(desk.read(&format!("new/man1/{name}.1"))).unwrap();
    assert!(page("chisu").contains(r"chisu\-send(1)"));
    assert!(page("chisu-sm2-encrypt").contains(r"\-\-no\-prefix"));
}
