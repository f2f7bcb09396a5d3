/* Host code picks kernels by the card's capability, and trusts that their code was compiled for it.
 * We run only PTX, so the right card is one on which a GPU would run that same PTX, or machine code
 * that was made from it. The default card stays unless another does better; of those that do
 * equally well, the oldest is the nearest to the PTX. */
#include "emu/device/card_choice.h"

/* A large program's modules are built alike, and a look at one can mean unpacking a cubin. */
enum { MOST_SAMPLES = 64 };

static unsigned misfit(const struct ptx_fatbin_units *module, const struct emu_card *card)
{
    struct ptx_fatbin_choice choice = ptx_fatbin_foresee(module, card->capability);
    return choice.outcome == PTX_FATBIN_NEWER_TARGET ? 2 : ptx_choice_has_other_source(&choice);
}

static unsigned total_misfit(const struct ptx_fatbin_units *modules, size_t count, size_t step,
                             const struct emu_card *card)
{
    unsigned total = 0;
    for (size_t i = 0; i < count; i += step)
        total += misfit(&modules[i], card);
    return total;
}

const struct ptx_fatbin_units *emu_card_choose(const struct ptx_fatbin_units *modules, size_t count,
                                               struct emu_card *card)
{
    struct emu_card usual, other;
    emu_card_named(EMU_DEFAULT_CARD, &usual);
    *card = usual;
    size_t step = count / MOST_SAMPLES + 1;
    unsigned least = total_misfit(modules, count, step, card);
    for (unsigned i = 0; least && emu_card_at(i, &other); i++) {
        unsigned total = total_misfit(modules, count, step, &other);
        if (total < least) {
            least = total;
            *card = other;
        }
    }
    for (size_t i = 0; card->capability != usual.capability && i < count; i += step)
        if (misfit(&modules[i], card) < misfit(&modules[i], &usual))
            return &modules[i];
    return NULL;
}
