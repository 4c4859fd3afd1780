// Runs a predicate's program, which `program.rs` compiles and explains.
#pragma once
#include "strings/read/byte_tests.cuh"

// Whether a value passes `test`, given the `state` in which the automaton ended, which is not `UNSURE_STATE`.
DEVICE bool passes_in_state(const Test& test, u32 state) {
    const bool is_passing = (low_half(test.passing >> (state - test.start_state) % 64) & 1) != 0;
    return (state == PASSED_STATE) | ((state >= FIRST_OPEN_STATE) & is_passing);
}

// Whether this lane's value passes the program, if it `has_value`. All lanes must call.
//
// The warp goes through the tests together, and skips those that no lane is led to. All lanes call
// `passes(test, is_tested)`, whose result counts only where `is_tested` is true.
template <class Passes>
DEVICE bool passes_program(const Program& program, bool has_value, Passes passes) {
    u32 next = has_value ? program.entry : FAIL_LABEL;
    Test test = program.first_test;
    for (u32 label = program.entry; label >= FIRST_TEST_LABEL;) {
        const bool is_tested = next == label, has_passed = passes(test, is_tested);
        if (is_tested) next = has_passed ? test.on_pass : test.on_fail;
        do label--;
        while (label >= FIRST_TEST_LABEL && !__any_sync(ALL_LANES, next == label));
        if (label >= FIRST_TEST_LABEL) test = at<const Test>(program.address + program.tests)[label - FIRST_TEST_LABEL];
    }
    return next == PASS_LABEL;
}

// Whether the value with that `number` must be tested.
DEVICE bool is_wanted(const MatchParams& p, u64 number) {
    return !p.skips_values || at<const u8>(p.verdicts)[number] != 0;
}
