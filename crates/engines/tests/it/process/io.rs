//! Input and output of any size and shape.

use std::fs;

use omac_engines::process::{Ending, Lines, Record};
use tokio::io::AsyncWriteExt;

use super::{Desk, run};

#[tokio::test]
async fn input_is_closed_unless_given() {
    let desk = Desk::new();
    assert_eq!(run(desk.shell("cat; echo end")).await, Ending::Exited(0));
    assert_eq!(desk.log(), "end\n");
}

#[tokio::test]
async fn a_prompt_of_megabytes_arrives_whole_or_may_go_unread() {
    let desk = Desk::new();
    let prompt: Vec<u8> = (0..3_000_000_u32).map(|n| (n % 251) as u8).collect();
    assert_eq!(run(desk.shell("cat > got").stdin(prompt.clone())).await, Ending::Exited(0));
    assert!(fs::read(desk.work.join("got")).unwrap() == prompt);
    assert_eq!(run(desk.shell("exit 4").stdin(prompt)).await, Ending::Exited(4));
}

#[tokio::test]
async fn an_open_pipe_carries_a_conversation() {
    let desk = Desk::new();
    let mut command = desk.shell("while read -r line; do echo \"got $line\"; done");
    let (mut input, mut lines) = (command.stdin_pipe().unwrap(), command.stdout_lines().unwrap());
    let (ending, ()) = tokio::join!(run(command), async move {
        for word in ["one", "two"] {
            input.write_all(format!("{word}\n").as_bytes()).await.unwrap();
            assert_eq!(lines.next().await.unwrap().bytes, format!("got {word}").as_bytes());
        }
    });
    assert_eq!(ending, Ending::Exited(0));
}

#[tokio::test]
async fn the_live_stream_cuts_long_lines_and_loses_no_other() {
    let desk = Desk::new();
    let long = Lines::MAX_LENGTH + 5;
    let script = format!("head -c {long} /dev/zero; echo; seq 50000; printf last");
    let mut command = desk.shell(&script);
    let mut lines = command.stdout_lines().unwrap();
    let (ending, ()) = tokio::join!(run(command), async {
        let first = lines.next().await.unwrap();
        assert_eq!((first.bytes.len(), first.cut), (Lines::MAX_LENGTH, true));
        for expected in (1..=50000).map(|n| n.to_string()).chain(["last".into()]) {
            let line = lines.next().await.unwrap();
            assert_eq!((line.bytes, line.cut), (expected.into_bytes(), false));
        }
        assert_eq!(lines.next().await, None);
    });
    assert_eq!(ending, Ending::Exited(0));
}

#[tokio::test]
async fn a_dropped_live_stream_does_not_hold_the_command_up() {
    let desk = Desk::new();
    let mut command = desk.shell("seq 100000");
    drop(command.stdout_lines().unwrap());
    assert_eq!(run(command).await, Ending::Exited(0));
    assert!(desk.log().ends_with("\n100000\n"));
}

#[tokio::test]
async fn a_gigabyte_of_output_keeps_its_head_and_tail_in_flat_memory() {
    let desk = Desk::new();
    let script = "echo first; head -c 1000000000 /dev/zero; ps -o rss= -p $PPID > rss; echo last";
    assert_eq!(run(desk.shell(script)).await, Ending::Exited(0));
    let log = fs::read(Record::new(&desk.record).log()).unwrap();
    assert!(log.starts_with(b"first\n") && log.ends_with(b"last\n") && log.len() < 9 << 20);
    let text = String::from_utf8(log).unwrap();
    let (head, rest) = text.split_once("\n[omac cut ").unwrap();
    let (cut, tail) = rest.split_once(" bytes of output here]\n").unwrap();
    assert_eq!(head.len() + cut.parse::<usize>().unwrap() + tail.len(), 1_000_000_011);
    let kib: u32 = fs::read_to_string(desk.work.join("rss")).unwrap().trim().parse().unwrap();
    assert!(kib < 100_000, "the supervisor took {kib} KiB");
}

#[tokio::test]
async fn awkward_bytes_are_stored_raw_and_cut_between_characters() {
    let desk = Desk::new();
    run(desk.shell(r"printf '\377\000中\000文'")).await;
    let record = Record::new(&desk.record);
    assert_eq!(fs::read(record.log()).unwrap(), [b"\xff\0", "中\0文".as_bytes()].concat());
    assert_eq!(record.tail(100).unwrap(), "\u{fffd}中文");
    assert_eq!(record.tail(6).unwrap(), "文");
}

#[tokio::test]
async fn a_file_that_omac_inherited_is_not_passed_on() {
    use std::os::fd::AsRawFd;
    let desk = Desk::new();
    let file = rustix::io::dup(fs::File::create(desk.root().join("file")).unwrap()).unwrap();
    run(desk.shell(&format!("echo leaked >&{}", file.as_raw_fd()))).await;
    assert_eq!(fs::read(desk.root().join("file")).unwrap(), b"");
}

#[tokio::test]
async fn pwd_and_tmpdir_are_the_commands_own() {
    let desk = Desk::new();
    let temp = desk.root().join("temp");
    run(desk.shell(r#"printenv PWD; [ -d "$TMPDIR" ] && printenv TMPDIR"#).temp(&temp)).await;
    assert_eq!(desk.log(), format!("{}\n{}\n", desk.work.display(), temp.display()));
}
