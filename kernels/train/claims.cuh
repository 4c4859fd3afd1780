// Counts exactly what challengers save, without letting two of them count the same text. The twin of `train/claims.rs`
// in gfsst-codec.
//
// The first count takes every match. In the second, text that several matches cover belongs to the challenger that
// gained the most in the first.
#pragma once
#include "train/candidates.cuh"

struct Challengers {
    // Each challenger's bytes, as `Symbol::top` has them.
    BySlot<u64> tops;
    // What each challenger saves in the current count. After the last count, it is the challenger's worth.
    BySlot<i32> savings;
};

// For each slot, its challenger's priority times 16 plus its length. Zero if it has none.
struct alignas(16) Tags : BySlot<u16> {};

struct Claims {
    Challengers& challengers;
    Tags& tags;
    Bids& bids;
    const Standing& standing;
    const GreedyParse parse;

    // Runs both counts, and clears the tags of the challengers that gain nothing. The tags must start as zero. All
    // threads must call, and it ends with a barrier.
    DEVICE void settle() const {
        for (u32 index = threadIdx.x; index < bids.count; index += TRAIN_THREADS) enter(bids.slots[index]);
        __syncthreads();
        TokenRef token = parse.token(threadIdx.x);
#pragma unroll 1
        for (u32 index = threadIdx.x; index < parse.count; index += TRAIN_THREADS, token.move_on()) {
            count_uses(token, parse.lens[index]);
        }
        judge(false);
        token = parse.token(threadIdx.x);
        u64 next = threadIdx.x < parse.count ? token.word() : NO_TOKEN;
#pragma unroll 1
        for (u32 index = threadIdx.x; index < round_up(parse.count, WARP_LANES); index += TRAIN_THREADS) {
            const u64 uses = next;
            token.move_on();
            next = index + TRAIN_THREADS < parse.count ? token.word() : NO_TOKEN;
            contest(uses);
        }
        judge(true);
    }

private:
    // A token's match with the challenger for a slot.
    struct Use {
        u32 slot;
        // Zero if there is no match.
        u32 tag;

        DEVICE u32 len() const { return tag % 16; }

        // How strongly this match claims its text. Among equal priorities the earliest match wins, so a challenger's
        // own matches do not overlap either.
        DEVICE u32 strength() const { return tag == 0 ? 0 : tag / 16 * WARP_LANES + followers(); }
    };

    // The tokens after this one in the warp. No claim reaches past them.
    static DEVICE u32 followers() { return WARP_LANES - 1 - lane_id(); }

    DEVICE void enter(u32 slot) const {
        const u32 bid = bids.best[slot], len = (bid >> TOKEN_BITS) % 8 + 1;
        challengers.tops[slot] = Symbol::starting(parse.token(bid % (1 << TOKEN_BITS)).word(), len).top;
        challengers.savings[slot] = 0;
        tags[slot] = len;
    }

    DEVICE void credit(u32 slot, i32 saving) const { atomicAdd(&challengers.savings[slot], saving); }

    static constexpr u32 NO_USE = 0;

    // The first count overwrites each token's word with what the second needs. Its low half has the slots of the
    // two-byte challenger and of the longer one that match there, or `NO_USE`. Its high half has these bytes.
    enum UseByte : u32 { DISPLACED_SAVING, PAIR_SAVING, LONGER_SAVING, TOKEN_BYTES };
    static constexpr u64 NO_TOKEN = 8ull << 32 << 8 * TOKEN_BYTES;

    static DEVICE i32 use_byte(u64 uses, UseByte which) { return dot_signed_bytes(high_half(uses), 1 << 8 * which, 0); }

    // The first count, for one token that consumes `len` bytes.
    DEVICE void count_uses(TokenRef place, u32 len) const {
        const Token token = place.load();
        const u32 low = low_half(token.word);
        u32 slots = NO_USE, longer_saving = 0;
        // Two pairs with the same slot and the same first byte are equal, so only that byte is compared.
        const u32 pair_slot = standing.draft.pair_slot(low), slot = long_slot(low), longer_len = tags[slot];
        const u8& first_byte = reinterpret_cast<const u8*>(&challengers.tops[pair_slot])[sizeof(u64) - 2];
        if (len == 1 && tags[pair_slot] != 0 && first_byte == u8(low)) {
            credit(pair_slot, token.saving_with(2));
            slots = pair_slot;
        }
        if (longer_len != 0 && Symbol::starting(token.word, longer_len).top == challengers.tops[slot]) {
            longer_saving = token.saving_with(longer_len);
            credit(slot, longer_saving);
            slots += slot << 16;
        }
        place.word_half(0) = slots;
        place.word_half(1) = __byte_perm(low_half(token.savings), longer_saving * 256 + len, 0x4510);
    }

    DEVICE Use use_at(u32 slot) const { return {slot, slot != NO_USE ? tags[slot] : 0u}; }

    // The second count, for 32 consecutive tokens. `uses` is what the first left in this lane's. All lanes must call.
    DEVICE void contest(u64 uses) const {
        const Use pair = use_at(u16(uses)), longer = use_at(low_half(uses) >> 16);

        // A token's *owner* is the strongest match that covers it. A match's *rival* is the strongest owner of any of
        // its tokens, so the match wins if it is its own rival.
        const u32 strength = longer.strength(), pair_strength = pair.strength();
        u32 owner = max(max(strength, pair_strength), __shfl_up_sync(ALL_LANES, pair_strength, 1)), rival = 0;
        if (__any_sync(ALL_LANES, longer.tag != 0)) {
            // How many of the next tokens the longer use covers. A pair covers one.
            const u32 len = use_byte(uses, TOKEN_BYTES);
            u32 lens = len | __shfl_down_sync(ALL_LANES, len, 1) << 8;
            lens |= __shfl_down_sync(ALL_LANES, lens, 2) << 16;
            const u64 ends = (join_halves(lens, __shfl_down_sync(ALL_LANES, lens, 4)) + (128 - longer.len())) * ONES;
            const u32 reach = min(u32(__popcll(~ends & ONES << 7)), followers()), claim = 8 * strength + reach;
            u32 most_reach = 0;
            while (__any_sync(ALL_LANES, reach > most_reach)) {
                const u32 earlier = __shfl_up_sync(ALL_LANES, claim, ++most_reach);
                if (earlier % 8 >= most_reach) owner = max(owner, earlier / 8);
            }
            rival = owner;
#pragma unroll 1
            for (u32 distance = 1; distance <= most_reach; distance++) {
                const u32 later = __shfl_down_sync(ALL_LANES, owner, distance);
                if (distance <= reach) rival = max(rival, later);
            }
        }
        const u32 pair_rival = max(owner, __shfl_down_sync(ALL_LANES, owner, 1));

        if (pair.tag != 0 && pair_rival == pair_strength) credit(pair.slot, use_byte(uses, PAIR_SAVING));
        // A longer match that loses is still credited with the saving of the long symbol that it would displace,
        // because that symbol is not missed here.
        if (longer.tag != 0) credit(longer.slot, use_byte(uses, rival == strength ? LONGER_SAVING : DISPLACED_SAVING));
    }

    // Drops the challengers that gain nothing by the count that has just been made.
    DEVICE void judge(bool is_final) const {
        __syncthreads();
        for (u32 index = threadIdx.x; index < bids.count; index += TRAIN_THREADS) {
            const u32 slot = bids.slots[index], len = tags[slot] % 16;
            const i32 loss = standing.loss(slot), worth = standing.worth(len, challengers.savings[slot], loss);
            tags[slot] = len != 0 && worth > loss ? 16 * min(worth - loss, i32(MAX_PRIORITY)) + len : 0;
            challengers.savings[slot] = is_final ? worth : 0;
        }
        __syncthreads();
    }
};
