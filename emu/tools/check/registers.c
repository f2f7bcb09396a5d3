/* Finds uses of a `wgmma`'s registers before the wait for it.
 *
 * It reads on through the PTX from the `wgmma`, as far as the path is certain: out of loops, but
 * not past any other conditional branch. Compilers put moves around inline PTX, which take no time
 * on a card and only give an accumulator another name. */
#include "emu/tools/check/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_PATH = 1 << 12 };
enum role { UNUSED, FACTOR, ACCUMULATOR, MOVED_ACCUMULATOR };

static void give_role(uint8_t *roles, const struct ptx_operand *operand, enum role role)
{
    const struct ptx_operand *items = ptx_items(operand);
    for (uint32_t i = 0; i < ptx_item_count(operand); i++)
        if (items[i].kind == PTX_OPERAND_REG)
            roles[items[i].reg] = role;
}

/* A set of bits. */
static unsigned roles_of(const uint8_t *roles, const struct ptx_insn *insn, unsigned from,
                         unsigned to)
{
    unsigned found = 0;
    for (unsigned n = from; n < to; n++) {
        const struct ptx_operand *items = ptx_items(&insn->operands[n]);
        for (uint32_t i = 0; i < ptx_item_count(&insn->operands[n]); i++)
            if (items[i].kind == PTX_OPERAND_REG)
                found |= 1U << roles[items[i].reg];
    }
    return found;
}

/* Returns what the instruction does wrong, or NULL. */
static const char *misuse(uint8_t *roles, const struct ptx_insn *insn)
{
    bool reads = roles_of(roles, insn, insn->result_count, insn->operand_count) >> ACCUMULATOR;
    unsigned written = roles_of(roles, insn, 0, insn->result_count);
    bool moves = ptx_ops[insn->op].traits & ONLY_MOVES;
    if (ptx_ops[insn->op].traits & ACCUMULATES)
        return NULL;
    for (unsigned i = 0; i < insn->result_count; i++)
        give_role(roles, &insn->operands[i], moves && reads ? MOVED_ACCUMULATOR : UNUSED);
    if (moves || insn->guard >= 0)
        return NULL;
    return reads                         ? "reads an accumulator"
           : written & 1U << ACCUMULATOR ? "writes an accumulator"
           : written & 1U << FACTOR      ? "writes a factor"
                                         : NULL;
}

static void report_use(const struct jit_warp *warp, const struct ptx_insn *insn, const char *what,
                       const struct ptx_insn *product)
{
    struct finding finding = {FINDING_RACE_REGISTER, warp, .at.insn = insn,
                              .other = {"the wgmma starts here", .insn = product}};
    if (!report_is_new(finding.kind, insn, product))
        return;
    (void)snprintf(finding.at.message, sizeof finding.at.message,
                   "this %s of a wgmma that no wgmma.wait_group has ended", what);
    report_finding(&finding);
}

static void follow_path(const struct jit_warp *warp, const struct ptx_function *function,
                        uint32_t start, uint8_t *roles)
{
    uint64_t commits = 0;
    for (uint32_t at = start + 1, steps = 0; at < function->insn_count && steps < LONGEST_PATH;
         steps++) {
        const struct ptx_insn *insn = &function->insns[at++];
        bool is_guarded = insn->guard >= 0;
        commits += insn->op == OP_WGMMA_COMMIT;
        if (insn->op == OP_BRA && !is_guarded)
            at = insn->operands[0].target;
        if ((insn->op == OP_WGMMA_WAIT && commits > insn->operands[0].bits) ||
            (insn->op == OP_BRA && is_guarded && insn->operands[0].target >= at) ||
            insn->op == OP_BRX || insn->op == OP_CALL || insn->op == OP_RET ||
            insn->op == OP_EXIT || insn->op == OP_TRAP)
            return;
        const char *what = misuse(roles, insn);
        if (what) {
            report_use(warp, insn, what, &function->insns[start]);
            return;
        }
    }
}

void registers_check(const struct jit_warp *warp, jit_site site)
{
    struct cluster_watch *watch = watch_of(warp);
    jit_site *seen = &watch->products_seen[site % COUNT_OF(watch->products_seen)];
    if (!CHECKS(RACE_REGISTER) || *seen == site + 1)
        return;
    *seen = site + 1;
    const struct ptx_function *function = function_at(module_of(warp), site);
    const struct ptx_insn *product = &function->insns[(uint32_t)site];
    uint8_t *roles = check_allocate(function->register_count, 1);
    if (!roles)
        return;
    give_role(roles, &product->operands[0], ACCUMULATOR);
    if (product->operands[1].kind == PTX_OPERAND_LIST)
        give_role(roles, &product->operands[1], FACTOR);
    follow_path(warp, function, (uint32_t)site, roles);
    free(roles);
}
