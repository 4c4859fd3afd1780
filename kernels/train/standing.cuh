// What the symbols of a draft are worth. The twin of `train/standing.rs` in gfsst-core.
#pragma once
#include "train/survey.cuh"

DEVICE u32 ranked(i32 worth) { return min(max(worth, 0), i32(MAX_RANKED_WORTH)); }

struct Standing {
    const Draft& draft;
    const Text& text;
    const Tally& tally;
    // The worth that a challenger must beat, even for an empty slot.
    i32 bar = 0;

    // Takes each symbol's price off its worth. All threads call.
    DEVICE Standing(const Draft& draft, const Text& text, Tally& tally, u32 bar_rank)
        : draft(draft), text(text), tally(tally) {
        const u32 code = threadIdx.x;
        const u32 own = code < ESCAPE ? ranked(tally.counts[code] -= text.price(draft.lens[code])) : 0;
        const auto is_reached = [=](u32 worth) { return __syncthreads_count(own >= worth) >= ESCAPE - bar_rank; };
        // The bar is low, so the search starts there.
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
