//! The choice of backend, with a driver and without.

use crate::folder::{Folder, Run, compress, text};

#[test]
fn with_no_gpu_auto_uses_the_cpu_and_gpu_says_what_is_missing() {
    let data = text(1, 100_000);
    let folder = Folder::with(&[("a", &data), ("b.gfsst", &compress(&data))]);
    // This hides a real driver's devices, and any stand-in for a driver.
    let run = |args| {
        Run::of(
            folder.command(args).env("CUDA_VISIBLE_DEVICES", "-1").env_remove("LD_LIBRARY_PATH"),
        )
    };
    assert!(run("--backend auto -c a").succeeds() == compress(&data));
    assert!(run("--backend auto -dc b.gfsst").succeeds() == data);
    for args in ["--backend gpu a", "--backend gpu -d b.gfsst"] {
        run(args).exits(1, &["gfsst: no usable GPU: "]);
    }
    assert_eq!(folder.names(), ["a", "b.gfsst"]);
}

#[cfg(feature = "gpu")]
#[test]
fn the_gpu_writes_the_bytes_and_reports_the_faults_of_the_cpu() {
    let data = text(2, 300_000);
    let mut damaged = compress(&data);
    let in_last_block = damaged.len() - 200;
    damaged[in_last_block] ^= 1;
    let folder = Folder::with(&[("a", &data), ("empty", b""), ("bad.gfsst", &damaged)]);
    let on_gpu = |args: &str| on_gpu(&folder, args);
    for options in ["--level fast", "--segment-size 70000"] {
        on_gpu(&format!("{options} -f a empty")).succeeds();
        let expected = folder.run(&format!("--backend cpu {options} -c a empty")).succeeds();
        assert!([folder.read("a.gfsst"), folder.read("empty.gfsst")].concat() == expected);
        assert!(on_gpu("-dc a.gfsst empty.gfsst").succeeds() == data);
    }
    let message = folder.run("--backend cpu -d bad.gfsst").stderr();
    on_gpu("-d bad.gfsst").exits(1, &[&message, "block checksum mismatch"]);
    assert!(!folder.path("bad").exists());
    assert!(on_gpu("-dc bad.gfsst").exits(1, &[&message]) == data[..4 << 16]);

    let last = if gfsst_emulator::install() == gfsst_emulator::Driver::Emulator { 1 } else { 0 };
    assert!(on_gpu(&format!("--device {last} -c a")).succeeds() == compress(&data));
    for args in ["-c a", "-dc a.gfsst"] {
        on_gpu(&format!("--device 99 {args}")).exits(1, &["no device 99"]);
    }
    assert!(on_gpu("--backend auto --device 99 -c a").succeeds() == compress(&data));
}

#[cfg(feature = "gpu")]
#[test]
fn the_gpu_does_to_lines_what_the_cpu_does() {
    use gfsst_strings::{Options, Strings};

    let saved = |rows: &[Option<&[u8]>], options| {
        Strings::encode_iter(rows.iter().copied(), &options).unwrap().to_bytes().unwrap()
    };
    let words =
        [text(1, 60_000), b"north\n\nsouth\r\n".repeat(900), b"no newline".to_vec()].concat();
    let folder = Folder::with(&[
        ("a", &words),
        ("empty", b""),
        ("nulls.gfsst", &saved(&[Some(b"a"), None], Options::default())),
    ]);
    let assert_same = |args: &str| {
        let expected = folder.run(&format!("--backend cpu {args}")).succeeds();
        assert!(on_gpu(&folder, args).succeeds() == expected, "{args}");
        expected
    };
    assert_same("--lines --level fast -c a");
    let mut joined = assert_same("--lines -c a empty a");
    std::fs::write(folder.path("b.gfsst"), &joined).unwrap();
    assert!(assert_same("-dc b.gfsst") == words.repeat(2));
    for rows in
        ["--rows 5:0", "--rows 100:4000", "--like %o_th", "--like no%line% --like s%h --rows 7:"]
    {
        assert_eq!(assert_same(&format!("-d {rows} b.gfsst")).is_empty(), rows.ends_with(":0"));
    }
    assert_same("-t b.gfsst nulls.gfsst");
    assert_same("-d --rows 0:1 nulls.gfsst");
    on_gpu(&folder, "-d nulls.gfsst").exits(1, &["has a null"]);
    on_gpu(&folder, "--device 99 --lines a").exits(1, &["no device 99"]);

    joined[9000] ^= 1;
    std::fs::write(folder.path("bad.gfsst"), &joined).unwrap();
    on_gpu(&folder, "-d bad.gfsst").exits(1, &[&folder.run("-d bad.gfsst").stderr(), "checksum"]);

    // One part that stands for more than is decoded at once.
    let copies = saved(
        &[Some(&vec![b'a'; 1 << 20][..]); 34],
        Options::default().with_codec(gfsst_strings::Codec::Plain),
    );
    assert_eq!(Strings::from_bytes(copies.clone()).unwrap().parts().len(), 1);
    std::fs::write(folder.path("copies.gfsst"), copies).unwrap();
    assert_same("-dc copies.gfsst");
}

#[cfg(feature = "gpu")]
fn on_gpu(folder: &Folder, args: &str) -> Run {
    let mut command = folder.command(&format!("--backend gpu {args}"));
    if gfsst_emulator::install() == gfsst_emulator::Driver::Emulator {
        command.env("LD_LIBRARY_PATH", gfsst_emulator::library_dir());
    }
    Run::of(&mut command)
}
