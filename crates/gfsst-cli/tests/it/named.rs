//! Files from --name-table.

use gfsst_core::SymbolTable;

use crate::folder::{Folder, text};

#[test]
fn they_are_small_and_every_reader_takes_them_with_their_table() {
    let (small, large) = (text(1, 1000), text(1, 200_000));
    let folder = Folder::with(&[("small", &small), ("large", &large)]);
    folder.run("--train -o t large").succeeds();
    folder.run("--table t --name-table small large").succeeds();
    assert!(folder.read("small.gfsst").len() < small.len() * 3 / 4);
    folder.run("-t --table t small.gfsst large.gfsst").succeeds();
    assert!(
        folder.run("-d --table t --range 65000:2000 large.gfsst").succeeds()
            == large[65_000..67_000]
    );
    let found = folder.shell("grep -n 'pier pier' large").succeeds();
    for script in [
        "gfsst --table t -n --grep 'pier pier' large.gfsst",
        "cat large.gfsst | gfsst --table t -n --grep 'pier pier'",
    ] {
        assert!(folder.shell(script).succeeds() == found, "{script}");
    }

    let script = "{ cat small.gfsst; gfsst -c small; echo quay | gfsst --lines; cat large.gfsst; } | gfsst -d --table t";
    assert!(folder.shell(script).succeeds() == [&small[..], &small, b"quay\n", &large].concat());
}

#[test]
fn the_table_that_they_need_is_listed_and_asked_for() {
    let folder = Folder::with(&[("a", &text(1, 1000)), ("b", b"quay quay quay")]);
    folder.shell("gfsst --train -o t a && gfsst --train -o other b").succeeds();
    folder.run("--name-table a").exits(2, &["--table"]);
    folder.run("--table t --name-table a").succeeds();
    let name =
        |table| format!("{:08x}", SymbolTable::from_bytes(&folder.read(table)).unwrap().id());
    let needs = format!("needs the table {}", name("t"));
    assert_eq!(folder.run("-lv a.gfsst").prints().matches(&needs).count(), 2);
    assert!(folder.run("-l --json a.gfsst").prints().contains(&name("t")));
    folder.run("--grep gate a.gfsst").exits(2, &[&needs, "no table"]);
    folder.run("-t --table missing a.gfsst").exits(1, &["cannot load the table missing", &needs]);
    for reading in ["-dc", "-t", "-d --range 0:5"] {
        folder.run(&format!("{reading} a.gfsst")).exits(1, &[&needs, "no table", "--table"]);
        folder.run(&format!("{reading} --table other a.gfsst")).exits(1, &[&needs, &name("other")]);
    }
}
