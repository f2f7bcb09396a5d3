/* Fetches the factors of a `wgmma` as its descriptors say, and multiplies them tile by tile.
 *
 * A *line* is a row of A or a column of B. A *piece* is 16 bytes that lie together in shared
 * memory: one step of a line or, in a transposed matrix, one number of each of eight lines. */
#include "jit/routines/warpgroup.h"

#include "emu/exec/random_schedule.h"
#include "emu/exec/routines/flight.h"
#include "emu/exec/routines/swizzle.h"
#include "jit/routines/sync.h"
#include "ptx/module.h"

#include <string.h>
#include <sys/param.h>

enum { LINES = 8, PIECE = 16, WORDS = 4, DENSE_STEPS = 2, ADDRESS_BITS = 18, STRIP = 8 };

/* One step of eight lines, as a register of the warp holds it. */
typedef uint32_t fragment[JIT_LANES];

struct product {
    struct jit_warp *warp;
    jit_site site;
    union warpgroup_mode mode;
};

/* ---- Matrices in shared memory ---- */

struct layout {
    uint32_t start, leading, stride; /* in bytes */
    uint32_t width;                  /* of the swizzle, or PIECE without one */
    uint32_t phase;
    bool transposed;
};

static struct layout layout_of(uint64_t descriptor, bool transposed)
{
    enum { FIELD = 0x3fff };
    static const uint32_t widths[] = {PIECE, 128, 64, 32};
    return (struct layout){.start = (descriptor & FIELD) * PIECE,
                           .leading = (descriptor >> 16 & FIELD) * PIECE,
                           .stride = (descriptor >> 32 & FIELD) * PIECE,
                           .width = widths[descriptor >> 62],
                           .phase = descriptor >> 49 & 7,
                           .transposed = transposed};
}

/* The address, before the swizzle, of the first of the eight pieces. The others follow a width
 * apart.
 */
static uint32_t first_piece(const struct layout *l, uint32_t block, uint32_t step)
{
    if (l->transposed && l->width == PIECE)
        return l->start + block * l->stride + step * l->leading;
    uint32_t along = (l->transposed ? block : step) * PIECE;
    uint32_t across = l->transposed ? step : block;
    return l->start + across * l->stride + (along & (l->width - 1)) +
           (along >> __builtin_ctz(l->width)) * l->leading;
}

static uint32_t piece_at(const struct layout *l, uint32_t first, uint32_t i)
{
    return swizzled((first + i * l->width) % (1U << ADDRESS_BITS), l->width, l->phase);
}

static void transpose_halves(fragment words)
{
    typedef uint16_t halves __attribute__((vector_size(PIECE)));
    halves rows[LINES];
    halves zipped[LINES];
    memcpy(rows, words, sizeof rows);
#pragma GCC unroll 3
    for (unsigned round = 0; round < 3; round++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < LINES / 2; i++) {
            zipped[2 * i] = __builtin_shufflevector(rows[i], rows[i + 4], 0, 8, 1, 9, 2, 10, 3, 11);
            zipped[2 * i + 1] =
                __builtin_shufflevector(rows[i], rows[i + 4], 4, 12, 5, 13, 6, 14, 7, 15);
        }
        memcpy(rows, zipped, sizeof rows);
    }
    memcpy(words, rows, sizeof rows);
}

/* Returns the pieces that may be read. */
static uint32_t show_reads(const struct product *p, const uint8_t *shared, const struct layout *l,
                           uint32_t first)
{
    struct jit_lanes pieces = {0};
    for (uint32_t i = 0; i < LINES; i++)
        pieces.lane[i] = (uintptr_t)shared + piece_at(l, first, i);
    return hw_hook_access(p->warp, (1U << LINES) - 1, p->site,
                          JIT_ACCESS(JIT_LOAD, PTX_SHARED, PIECE), &pieces);
}

/* A piece that the hook refuses reads as zeros. */
static void fetch(const struct product *p, const struct layout *l, uint32_t block, uint32_t step,
                  fragment words)
{
    const uint8_t *shared = p->warp->block->shared + p->warp->block->origin;
    uint32_t first = first_piece(l, block, step);
    if (p->mode.shows_reads) {
        memset(words, 0, sizeof(fragment));
        FOREACH_BIT (i, show_reads(p, shared, l, first))
            memcpy(words + (size_t)i * WORDS, shared + piece_at(l, first, i), PIECE);
    } else {
        const struct layout own = *l; /* which the stores cannot change */
#pragma GCC unroll 8
        for (uint32_t i = 0; i < LINES; i++)
            memcpy(words + (size_t)i * WORDS, shared + piece_at(&own, first, i), PIECE);
    }
    if (l->transposed)
        transpose_halves(words);
}

/* ---- A ---- */

struct rows {
    fragment numbers[2 * DENSE_STEPS][2];
    fragment present[2 * DENSE_STEPS][2];
};

static unsigned bits_of(const struct product *p)
{
    return ptx_type_bits(p->mode.a_type);
}

/* The word that a lane has in a step, once the two units of `kept` are in their places; see
 * jit/lower/ops/matrix_sparse.c, which does the same for `mma.sp`. */
static uint32_t spread(uint32_t kept, uint32_t digit, unsigned lane, bool bytes)
{
    unsigned bits = bytes ? 8 : 16;
    uint32_t word = 0;
    kept >>= bytes ? lane % 2 * 16 : 0;
    for (unsigned i = 0; i < 2; i++) {
        uint32_t place = digit >> 2 * i & 3;
        if (bytes || place / 2 == lane % 2)
            word |= (kept >> i * bits & ((1U << bits) - 1)) << place * bits % 32;
    }
    return word;
}

static void expand(const struct product *p, const fragment metadata, struct rows *a)
{
    bool bytes = bits_of(p) == 8;
    for (unsigned step = 2 * DENSE_STEPS; step--;) {
        for (unsigned h = 0; h < 2; h++) {
            fragment kept;
            memcpy(kept, a->numbers[step / 2][h], sizeof kept);
            unsigned pair = p->mode.selector * 2 + step / 2;
            for (unsigned lane = 0; lane < JIT_LANES; lane++) {
                unsigned quad = lane / 4 * 4;
                unsigned place = lane % 4 + step % 2 * 4;
                uint32_t digit = metadata[quad + (bytes ? 2 * pair + h : pair) % 4] >>
                                 4 * (bytes ? place : place / 2 + 4 * h);
                a->numbers[step][h][lane] =
                    spread(kept[quad + step % 2 * 2 + lane % 4 / 2], digit, lane, bytes);
                a->present[step][h][lane] = spread(UINT32_MAX, digit, lane, bytes);
            }
        }
    }
}

static void gather_rows(const struct product *p, const struct warpgroup_operands *operands,
                        struct rows *a)
{
    struct layout layout = layout_of(operands->a_descriptor, p->mode.transposes_a);
    uint32_t signs = bits_of(p) == 8 ? 0x80808080 : bits_of(p) == 16 ? 0x80008000 : 0x80000000;
    for (unsigned step = 0; step < DENSE_STEPS; step++) {
        for (unsigned h = 0; h < 2; h++) {
            uint32_t *words = a->numbers[step][h];
            if (p->mode.a_in_registers)
                memcpy(words, operands->a[step][h], sizeof(fragment));
            else
                fetch(p, &layout, p->warp->index % WARPGROUP_WARPS * 2 + h, step, words);
            for (unsigned lane = 0; p->mode.negates && lane < JIT_LANES; lane++)
                words[lane] ^= signs;
        }
    }
    if (p->mode.sparse)
        expand(p, operands->metadata, a);
}

/* ---- Tiles, in which a byte has become 16 bits ---- */

/* An e4m3 is moved into an f16's fields as it is, and so stands for 2^-8 times its value. */
static uint32_t widen_pair(enum ptx_type type, uint32_t bytes)
{
    switch (type) {
    case PTX_S8:
        return bytes | (bytes & 0x00800080) * 0x1fe;
    case PTX_E5M2:
        return bytes << 8;
    case PTX_E4M3: {
        uint32_t sizes = bytes & 0x007f007f;
        uint32_t nans = (sizes + 0x00010001) & 0x00800080;
        return (bytes & 0x00800080) << 8 | (sizes | nans) << 7;
    }
    default:
        return bytes;
    }
}

/* Step `step` of the tile is made of the even or the odd bytes of step `step / 2`. */
static void widen(enum ptx_type type, const fragment from, unsigned step, uint32_t *restrict to)
{
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        to[lane] = widen_pair(type, from[lane] >> 8 * (step % 2) & 0x00ff00ff);
}

static struct tile_mode tile_mode_of(const struct product *p)
{
    static const uint8_t formats[PTX_TYPE_COUNT] = {
        [PTX_F16] = TILE_F16, [PTX_BF16] = TILE_BF16, [PTX_TF32] = TILE_TF32, [PTX_S8] = TILE_S16,
        [PTX_U8] = TILE_S16,  [PTX_E4M3] = TILE_FP8,  [PTX_E5M2] = TILE_FP8,  [PTX_B1] = TILE_BITS};
    return (struct tile_mode){
        .format = formats[p->mode.a_type],
        .steps = DENSE_STEPS << p->mode.sparse << (bits_of(p) == 8),
        .sparse = p->mode.sparse,
        .half_sums = p->mode.half_sums,
        .excess = 8 * ((p->mode.a_type == PTX_E4M3) + (p->mode.b_type == PTX_E4M3))};
}

static void place_rows(const struct product *p, const struct rows *a, unsigned steps,
                       struct tile_operands *tile)
{
    for (unsigned step = 0; step < steps; step++) {
        for (unsigned h = 0; h < 2; h++) {
            if (bits_of(p) == 8)
                widen(p->mode.a_type, a->numbers[step / 2][h], step, tile->a[step][h]);
            else
                memcpy(tile->a[step][h], a->numbers[step][h], sizeof(fragment));
            if (p->mode.sparse && bits_of(p) == 8)
                widen(PTX_U8, a->present[step / 2][h], step, tile->present[step][h]);
            else if (p->mode.sparse)
                memcpy(tile->present[step][h], a->present[step][h], sizeof(fragment));
        }
    }
}

static void place_columns(const struct product *p, const struct layout *layout, uint32_t block,
                          tile_columns b)
{
    for (unsigned step = 0; step < (unsigned)DENSE_STEPS << p->mode.sparse; step++) {
        fragment bytes;
        fetch(p, layout, block, step, bits_of(p) == 8 ? bytes : b[step]);
        for (unsigned i = 2 * step; bits_of(p) == 8 && i < 2 * step + 2; i++)
            widen(p->mode.b_type, bytes, i, b[i]);
    }
}

/* ---- Factors that change in flight; see jit/ssa/accumulators.c ---- */

static uint64_t mix_in(uint64_t digest, const struct product *p, const struct layout *layout,
                       uint32_t block, unsigned steps)
{
    for (unsigned step = 0; step < steps; step++) {
        fragment words;
        fetch(p, layout, block, step, words);
        for (unsigned i = 0; i < JIT_LANES; i += 2)
            digest = emu_mix(digest, (uint64_t)words[i] << 32 | words[i + 1]);
    }
    return digest;
}

static uint64_t digest_of(const struct flight *flight)
{
    struct product p = {flight->warp, .mode = flight->product.mode};
    struct layout rows = layout_of(flight->product.a_descriptor, p.mode.transposes_a);
    struct layout columns = layout_of(flight->product.b_descriptor, p.mode.transposes_b);
    uint64_t digest = 0;
    for (unsigned h = 0; h < 2 && !p.mode.a_in_registers; h++)
        digest = mix_in(digest, &p, &rows, p.warp->index % WARPGROUP_WARPS * 2 + h, DENSE_STEPS);
    for (uint32_t block = 0; block < p.mode.tile_count; block++)
        digest = mix_in(digest, &p, &columns, block, DENSE_STEPS << p.mode.sparse);
    return digest;
}

static void land(const struct flight *flight)
{
    warp_of(flight->warp)->has_spoiled_sums |= digest_of(flight) != flight->product.digest;
}

static void watch_factors(struct jit_warp *warp, const struct warpgroup_operands *operands)
{
    struct flight *flight = flight_start(warp, GROUP_PRODUCTS, land);
    if (!flight)
        return;
    flight->product.mode = operands->mode;
    flight->product.a_descriptor = operands->mode.a_in_registers ? 0 : operands->a_descriptor;
    flight->product.b_descriptor = operands->b_descriptor;
    flight->product.digest = digest_of(flight);
}

/* ---- Sums ---- */

static void add_saturating(int32_t *sums, const int32_t *terms, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (__builtin_add_overflow(sums[i], terms[i], &sums[i]))
            sums[i] = terms[i] < 0 ? INT32_MIN : INT32_MAX;
}

void hw_warpgroup_product(struct jit_warp *warp, uint32_t active, jit_site site,
                          struct warpgroup_operands *operands, tile_product *product)
{
    struct product p = {warp, site, operands->mode};
    (void)active;
    if (p.mode.may_be_late)
        watch_factors(warp, operands);
    union tile_mode_bits how = {tile_mode_of(&p)};
    struct layout columns = layout_of(operands->b_descriptor, p.mode.transposes_b);
    struct rows a;
    struct tile_operands tile;
    gather_rows(&p, operands, &a);
    place_rows(&p, &a, how.mode.steps, &tile);
    bool saturates = p.mode.saturates && operands->keeps_sums;
    for (uint32_t first = 0; first < p.mode.tile_count; first += STRIP) {
        _Alignas(64) tile_columns b[STRIP];
        _Alignas(64) tile_sums terms[STRIP];
        struct tile_strip strip = {MIN(STRIP, p.mode.tile_count - first),
                                   saturates ? terms : operands->sums + first, b};
        for (uint32_t i = 0; i < strip.count; i++)
            place_columns(&p, &columns, first + i, b[i]);
        if (saturates || !operands->keeps_sums)
            memset(strip.sums, 0, strip.count * sizeof(tile_sums));
        product(&tile, how.bits, &strip);
        if (saturates)
            add_saturating((int32_t *)operands->sums[first], (const int32_t *)terms,
                           strip.count * sizeof(tile_sums) / sizeof(int32_t));
    }
}
