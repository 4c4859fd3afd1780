//! The survey on the emulator, with scripts in place of NVIDIA's tools.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::{run, workspace};

/// The emulator is slow, and a busy machine must not look like a hang.
const SURVEY: &str = "survey --size 100KB --patience 100 --kit kit --step";

/// Runs the program after the options that it knows, and fails on any other.
const SANITIZER: &str = r#"#!/bin/sh
while :; do
    case $1 in
        --tool) echo "the tool is $2" ;;
        --error-exitcode | --print-limit | --show-backtrace) ;;
        -*) exit 9 ;;
        *) break ;;
    esac
    shift 2
done
"$@" | tee launches.txt
"#;

fn add_program(folder: &TempDir, path: &str, script: &str) {
    let path = folder.path().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, script).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// A file of the archive, which must be all that the survey has left.
fn archived(folder: &TempDir, name: &str) -> String {
    assert_eq!(fs::read_dir(folder.path().join("results")).unwrap().count(), 1);
    let output = Command::new("tar")
        .args(["-xzOf", "results/survey.tar.gz", &format!("survey/{name}")])
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "the archive has no {name}");
    String::from_utf8(output.stdout).unwrap()
}

fn kernels_in_the_ptx() -> BTreeSet<String> {
    let mut kernels = BTreeSet::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/gfsst-gpu/ptx");
    for file in fs::read_dir(folder).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        let names = text.split(".entry").skip(1).map(|rest| rest.split('(').next().unwrap());
        kernels.extend(names.map(|name| name.trim().to_owned()));
    }
    kernels
}

/// If this fails for a new kernel, add a call that launches it to `EVERY_KERNEL`.
#[test]
fn a_sanitizer_sees_every_kernel_in_the_ptx() {
    let folder = workspace();
    add_program(&folder, "bin/compute-sanitizer", SANITIZER);
    run(&folder, &format!("{SURVEY} initcheck"), 0);
    assert!(archived(&folder, "initcheck.log").contains("the tool is initcheck"));

    let seen = fs::read_to_string(folder.path().join("launches.txt")).unwrap();
    let names = seen.lines().filter_map(|line| line.strip_prefix(r#"@survey {"kernel":""#));
    let launched = BTreeSet::from_iter(names.map(|name| name.replace("\"}", "")));
    assert!(launched.contains("train_tables"));
    assert_eq!(launched, kernels_in_the_ptx());
}

#[test]
fn steps_leave_their_figures_in_one_archive_and_the_summary_comes_last() {
    let folder = workspace();
    let steps =
        "verdict,targets,large-frames,large-columns,streams,frames,rows,strings,host,nvcomp,files";
    let text = run(&folder, &format!("{SURVEY} {steps} data/b"), 0);
    let summary = archived(&folder, "summary.md");
    let ending = format!("{summary}\nLogs and figures are in results/survey.tar.gz.\n");
    assert!(text.ends_with(&ending), "{text}");
    for wanted in ["not run: the kit has no nvCOMP", "not timed on a GPU"] {
        assert!(summary.contains(wanted), "{summary}");
    }

    let figures: Value = serde_json::from_str(&archived(&folder, "figures.json")).unwrap();
    let figures = figures["results"].as_array().unwrap();
    assert!(figures.iter().all(|figure| figure["stand_in"] == true));
    for (operation, dataset) in [
        ("compress", "tpch-comments 100KB"),
        ("decompress-joined", "tpch-comments 100KB"),
        ("decompress-pinned", "tpch-comments 100KB"),
        ("filter-strings", "mixed 100KB"),
        ("encode-rows", "b"),
    ] {
        let is_it =
            |figure: &Value| figure["operation"] == operation && figure["dataset"] == dataset;
        assert!(figures.iter().any(is_it), "no {operation} on {dataset}");
    }
}

#[test]
fn a_tool_that_fails_is_named_and_the_next_step_runs() {
    let folder = workspace();
    add_program(&folder, "bin/ncu", "#!/bin/sh\necho \"no counters, with $1 $2\" >&2; exit 1");
    // It prints its arguments, so its output differs between the backends.
    add_program(&folder, "kit/gfsst", "#!/bin/sh\necho \"$@\"");
    let mut tar = Command::new("tar");
    tar.args(["-czf", "gfsst.tar.gz", "gfsst"]).current_dir(folder.path().join("kit"));
    assert!(tar.status().unwrap().success());
    let text = run(&folder, &format!("{SURVEY} ncu,command,host"), 1);
    for wanted in [
        "no counters, with --clock-control none",
        "gfsst -c, then -dc, on mixed 100KB: -c: mismatch at offset 10",
        "host: 4 of 4 passed",
        "these steps failed: ncu, command",
    ] {
        assert!(text.contains(wanted), "no {wanted} in {text}");
    }
}

#[test]
fn a_python_script_reports_its_failures_and_crashes() {
    let folder = workspace();
    let script = "import os, cases, packed
def wrong(text): cases.expect_same(text, text[:5] + b'?', packed.NAME)
cases.serve({'wrong': wrong, 'crash': lambda _: os._exit(3), 'fine': len}, probe=int)";
    add_program(&folder, "kit/python/check_wheel.py", script);
    add_program(&folder, "kit/python/cases.py", include_str!("../../python/cases.py"));
    add_program(&folder, "packed.py", "NAME = 'the text'");
    let mut zip = Command::new("python3");
    zip.args(["-m", "zipfile", "--create", "kit/a.whl", "packed.py"]).current_dir(&folder);
    assert!(zip.status().unwrap().success());

    let text = run(&folder, &format!("{SURVEY} wheel"), 1);
    for wanted in [
        "wrong: AssertionError: the text differs from offset 5",
        "crash: ended with exit status: 3",
        "1 of 3 passed",
    ] {
        assert!(text.contains(wanted), "no {wanted} in {text}");
    }
}
