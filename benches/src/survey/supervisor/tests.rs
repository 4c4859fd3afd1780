//! The supervisor, with shell scripts for workers.

use std::cell::RefCell;

use super::*;

const PATIENT: Limits =
    Limits { total: Duration::from_secs(600), silence: Duration::from_secs(600) };

/// `case_ N EVENT...` prints all of a case's events at once, so that no test depends on timing.
const PRELUDE: &str = r#"
    from=${1#--from=} trace=$2
    send() { echo "$(printf '@survey %s\n' "$@")"; }
    case_() { n=$1; shift; send "{\"begin\":{\"number\":$n,\"can_trace\":${can_trace-false}}}" "$@"; }
    pass() { case_ $1 '"passed"'; }
    send '{"plan":["a","b","c"]}'
"#;

/// Returns the failures, the number of passes, and the number of figures at each save.
fn supervise(script: &str, limits: Limits) -> (Vec<String>, usize, Vec<usize>) {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{PRELUDE}{script}"), "worker"]);
    let saves = RefCell::new(Vec::new());
    let save = |record: &Record| {
        saves.borrow_mut().push(record.figures.len());
        Ok(())
    };
    let mut record = Record::default();
    Supervisor { command: &command, limits, save: &save }.run(&mut record).unwrap();
    let failures =
        record.failures.iter().map(|failure| format!("{}: {}", failure.case, failure.cause));
    (failures.collect(), record.passed, saves.into_inner())
}

#[test]
fn a_hang_names_its_case_and_kernel_and_the_rest_goes_on() {
    let script = r#"
        if [ $from = 0 ]; then pass 0; case_ 1 '{"kernel":"spin"}'; sleep 600; fi
        [ "$2" = --avoid=spin ] && pass 2"#;
    let (failures, passed, _) =
        supervise(script, Limits { silence: Duration::from_secs(1), ..PATIENT });
    assert_eq!(failures, ["b: hung for 1 s, in the kernel spin"]);
    assert_eq!(passed, 2);
}

#[test]
fn a_crash_keeps_earlier_figures_and_is_run_again_to_name_its_kernel() {
    let script = r#"
        can_trace=true
        figure='{"figure":{"dataset":"d","codec":"c","operation":"o","threads":1,"bytes":1,"seconds":1,"ratio":1}}'
        if [ -n "$trace" ]; then case_ $from '{"kernel":"fine"}' '{"kernel":null}' '{"kernel":"wild"}'; exit 7; fi
        if [ $from = 0 ]; then case_ 0 "$figure" '"passed"'; case_ 1; echo last words; exit 7; fi
        pass 2"#;
    let (failures, passed, saves) = supervise(script, PATIENT);
    let expected =
        "b: ended with exit status: 7 [last words]; run again, it stops in the kernel wild";
    assert_eq!(failures, [expected]);
    assert_eq!((passed, saves), (2, vec![1]));
}

#[test]
fn a_new_worker_follows_one_whose_device_has_failed() {
    let script = r#"
        if [ $from = 0 ]; then case_ 0 '{"failed":"wrong"}'; case_ 1 '{"failed":"fault"}'; exit 1; fi
        pass 2"#;
    assert_eq!(supervise(script, PATIENT), (vec!["a: wrong".into(), "b: fault".into()], 1, vec![]));
}

#[test]
fn a_sanitizers_report_fails_its_case_alone() {
    let script = r#"
        echo '========= COMPUTE-SANITIZER'
        if [ $from = 0 ]; then
            case_ 0; printf '========= Invalid read\n=========     at k+0x10\n=========\n'; send '"passed"'
            sleep 600
        fi
        pass 1; pass 2; echo '========= ERROR SUMMARY: 0 errors'"#;
    let (failures, passed, _) = supervise(script, PATIENT);
    assert_eq!(failures, ["a: the sanitizer reports: Invalid read | at k+0x10"]);
    assert_eq!(passed, 2);
}

#[test]
fn trouble_before_the_first_case_or_after_the_last_is_a_failure() {
    let (failures, ..) = supervise("echo no GPU; exit 1", PATIENT);
    assert_eq!(
        failures,
        ["starting: ended with exit status: 1 [no GPU]", "`a` and 2 after it: not reached"]
    );
    let (failures, passed, _) = supervise("pass 0; pass 1; pass 2; echo at exit; exit 6", PATIENT);
    assert_eq!(
        (failures, passed),
        (vec!["after `c`: ended with exit status: 6 [at exit]".into()], 3)
    );
}

#[test]
fn a_worker_that_never_falls_silent_is_ended_with_the_step() {
    let script = "while :; do echo busy; sleep 0.01; done";
    let (failures, ..) = supervise(script, Limits { total: Duration::from_millis(300), ..PATIENT });
    assert_eq!(failures[0], "starting: the step ran out of time");
}
