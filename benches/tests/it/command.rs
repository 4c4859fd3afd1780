//! The `gfsst-bench` program as its users run it, with the emulator for a GPU.

use serde_json::Value;

use crate::{run, workspace};

#[test]
fn cycles_print_each_iteration_and_the_phases() {
    let text = run(&workspace(), "bench data/a --backend cpu -n 3 -d 2", 0);
    for wanted in ["compression 3/3", "decompression 2/2", "ratio", "table generation", "µs"] {
        assert!(text.contains(wanted), "no {wanted} in {text}");
    }
}

#[test]
fn a_gpu_runs_a_hundred_compressions_and_a_stand_in_is_called_one() {
    let text = run(&workspace(), "bench data/b --level fast", 0);
    assert!(text.contains("compression 100/100"), "{text}");
    let mut speeds = text.lines().filter(|line| line.contains("GB/s") && !line.starts_with('|'));
    assert!(speeds.all(|line| line.contains("not a GPU timing")), "{text}");
}

#[test]
fn a_missing_path_is_named() {
    for command in ["bench", "validate", "survey"] {
        assert!(
            run(&workspace(), &format!("{command} nowhere"), 1).contains("cannot read nowhere")
        );
    }
}

#[test]
fn peers_are_recorded_plotted_and_compared() {
    let folder = workspace();
    let text = run(&folder, "bench data -n 1 --json out.json --plot out.svg", 0);
    assert!(text.contains("Geometric mean of 2 files"), "{text}");
    assert!(text.contains("nvcomp-lz4 is absent: cannot load nvCOMP"), "{text}");

    let json: Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("out.json")).unwrap()).unwrap();
    let find = |codec: &str, operation: &str| {
        let mut results = json["results"].as_array().unwrap().iter();
        let found =
            results.find(|result| result["codec"] == codec && result["operation"] == operation);
        found.unwrap_or_else(|| panic!("no {codec} {operation}"))
    };
    for (codec, operation) in [
        ("gfsst-cpu", "train"),
        ("fsst-rs", "decode"),
        ("lz4", "compress"),
        ("gfsst-cpu", "compress-strings"),
        ("onpair", "take-strings"),
    ] {
        let result = find(codec, operation);
        assert!(result["dataset"] == "a" && result["threads"] == 1 && result["stand_in"].is_null());
        assert!(result["seconds"].as_f64() > Some(0.0) && result["ratio"].as_f64() > Some(1.5));
    }
    for operation in ["compress", "compress-ready", "compress-host", "encode-rows"] {
        assert_eq!(find("gfsst-gpu", operation)["stand_in"], true);
    }
    assert_eq!(find("gfsst-gpu", "compress")["ratio"], find("gfsst-cpu", "compress")["ratio"]);

    let plot = std::fs::read_to_string(folder.path().join("out.svg")).unwrap();
    assert!(plot.contains("gfsst-cpu") && plot.contains("zstd") && !plot.contains("gfsst-gpu"));
    assert!(
        run(&folder, "bench data/b -n 1 --suite codes --compare out.json", 0).contains("Change |")
    );
}

#[test]
fn a_threshold_must_be_a_number() {
    let text = run(&workspace(), "bench data --compare old.json --threshold nan", 2);
    assert!(text.contains("finite"), "{text}");
}

#[test]
fn validate_says_that_it_uses_the_emulator() {
    let text = run(&workspace(), "validate --quick data", 0);
    assert!(text.contains("emulator") && text.contains("All agree"), "{text}");
}

#[test]
fn once_runs_each_operation() {
    let folder = workspace();
    let frames = ["--warm", "--batch 4KiB --ready-table", "--pinned", "--segment-size 8KiB"];
    let frames = frames
        .iter()
        .flat_map(|how| ["compress", "decompress"].map(|what| format!("{what} {how}")));
    let others = ["decompress --joined 8KiB", "encode-rows", "decode-rows --warm"];
    for operation in frames.chain(others.map(String::from)) {
        assert!(run(&folder, &format!("once {operation} data/a"), 0).contains("same as the CPU's"));
    }
}
