//! Lu's open question: the real client, held to what a small device has.

use std::fs::{self, File};
use std::time::Instant;

use crate::clock::command_seconds;
use crate::domain::Domain;
use crate::papers::Args;
use crate::papers::report::{Section, Table};

pub fn run(args: &Args) -> anyhow::Result<Section> {
    let count = args.scale(1000, 20);
    let mut section = Section::new(
        "Lu: a small device",
        "The chisu command on one core and the portable back end, with its memory limited to 128 MiB. \
         Every command unlocks the vault first, by Argon2id in 64 MiB. The relay is not limited.",
    );
    let mut domain = Domain::serve(&args.chisu, "")?;
    domain.enrol("bob")?;
    let join = format!("join {}", domain.invite("alice")?);
    let [lines, printed] = ["lines", "printed"].map(|name| domain.folder.path().join(name));
    fs::write(&lines, "a short message, such as a sensor sends\n".repeat(count))?;
    let stream = || -> anyhow::Result<File> { Ok(File::open(&lines)?) };
    // These wait in the outbox of Bob, and go when he fetches.
    domain.command("--home bob send alice --lines").stdin(stream()?).output()?;

    let (send, receive) = (format!("send {count}"), format!("receive {count}"));
    let steps = [
        ("join", &*join),
        ("unlock", "contact list"),
        ("first send", "send bob hello"),
        ("next send", "send bob again"),
        (&*send, "send bob --lines"),
        (&*receive, "recv"),
    ];
    let mut table = Table::new("Whole commands", "ms", steps.map(|(name, _)| name));
    for (_, step) in steps {
        if step == "recv" {
            domain.wrapper = "";
            let received = domain.output("--home bob recv")?.lines().count();
            section.check(received == count + 2, "all that the small device sent arrived")?;
        }
        domain.wrapper = "taskset 1 prlimit --data=134217728 env CHISU_CPU=portable";
        let (mut command, start) =
            (domain.command(&format!("--home alice {step}")), Instant::now());
        let processor = command_seconds(command.stdin(stream()?).stdout(File::create(&printed)?))?;
        table.add("wall time", 1e3 * start.elapsed().as_secs_f64());
        table.add("processor time", 1e3 * processor);
    }
    let received = fs::read_to_string(printed)?.lines().count();
    section.check(received == count, "it printed all that it was sent")?;
    let portable = domain.output("info")?.matches(": portable").count() == 3;
    section.check(portable, "SM2, SM3 and SM4 ran on the portable back end")?;
    section.tables.push(table);
    Ok(section)
}
