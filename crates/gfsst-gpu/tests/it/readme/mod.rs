//! The README's example. As a doctest it is only compiled, since it could not start the emulator.

include!("example.rs");

#[test]
fn the_example_runs() {
    assert!(include_str!("../../../README.md").contains(include_str!("example.rs")));
    gfsst_emulator::install();
    main().unwrap();
}
