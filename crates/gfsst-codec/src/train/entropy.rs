//! Entropy in fixed-point arithmetic, so that every CPU and GPU gets exactly the same result.

/// Fraction bits of a logarithm, and of an entropy.
pub const LOG_BITS: usize = 16;

/// The bits that a text with these byte `counts` takes under an ideal code, in fixed point.
#[inline(always)]
pub(super) fn entropy(counts: impl Iterator<Item = u32>) -> i64 {
    let (total, sum) = counts.fold((0, 0), |(total, sum), n| (total + n, sum + times_log(n)));
    times_log(total) - sum
}

/// `n * log2(n)` in fixed point.
#[inline(always)]
fn times_log(n: u32) -> i64 {
    static LOGS: [u32; 1 << 12] = {
        let (mut logs, mut n) = ([0; 1 << 12], 1);
        while n < logs.len() {
            logs[n] = log2(n as u32);
            n += 1;
        }
        logs
    };
    i64::from(n) * i64::from(LOGS.get(n as usize).copied().unwrap_or_else(|| log2(n)))
}

/// `log2(n)` in fixed point, for positive `n`. It interpolates linearly between powers of two, and
/// adds a polynomial for the curve's distance from that line.
const fn log2(n: u32) -> u32 {
    let fraction = n << n.leading_zeros() << 1 >> LOG_BITS;
    let height = 28_710 - ((fraction * (15_512 - ((fraction * 5263) >> LOG_BITS))) >> LOG_BITS);
    let parabola = (fraction * ((1 << LOG_BITS) - fraction)) >> LOG_BITS;
    (n.ilog2() << LOG_BITS) + fraction + ((parabola * height) >> LOG_BITS)
}

#[test]
fn logarithms_are_right_to_three_places() {
    for n in (1..1 << 20).step_by(7) {
        let found = f64::from(log2(n)) / f64::from(1 << LOG_BITS);
        assert!((found - f64::from(n).log2()).abs() < 2e-4, "{n}");
    }
}
