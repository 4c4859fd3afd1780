// What the symbols of a draft are worth. The twin of `train/standing.rs` in gfsst-codec.
#pragma once
#include "train/survey.cuh"

// Clamps `worth` to the range in which symbols are ranked.
DEVICE u32 ranked(i32 worth) { return min(max(worth, 0), i32(MAX_RANKED_WORTH)); }

struct Standing {
    const Draft& draft;
    const RoundText& text;
    const Tally& tally;
    // The worth that a challenger must beat, even for an empty slot.
    i32 bar = 0;

    // Turns each symbol's saving in `tally` into its *worth*, by subtracting the price of storing it. It also finds the
    // bar, which is the worth of the symbol that comes `bar_rank` places from the end of a full table. All threads must
    // call.
    DEVICE Standing(const Draft& draft, const RoundText& text, Tally& tally, u32 bar_rank)
        : draft(draft), text(text), tally(tally) {
        const u32 code = threadIdx.x;
        const u32 own = code < ESCAPE ? ranked(tally.counts[code] -= text.price(draft.lens[code])) : 0;
        const auto is_reached = [=](u32 worth) { return __syncthreads_count(own >= worth) >= ESCAPE - bar_rank; };
        // The bar is usually small, so the search doubles up from one before it bisects.
        u32 step = 1;
        while (is_reached(step)) step *= 2;
        for (bar = step / 2, step /= 4; step != 0; step /= 2) bar += is_reached(bar + step) ? step : 0;
    }

    // What making room in `slot` is expected to cost.
    DEVICE i32 loss(u32 slot) const { return max(tally.worth(draft.holder(slot)), bar); }

    // What a challenger of `len` bytes is worth if it saves `saving`, and its slot costs `loss`.
    DEVICE i32 worth(u32 len, i32 saving, i32 loss) const {
        return saving - text.price(len) - text.doubt(31 - __clz(2 * loss + 1));
    }
};
