#include "emu/device/card.h"

#include "base/debug.h"

#include <strings.h>

struct setting {
    enum cudaDeviceAttr attribute; /* 0 ends a list */
    int value;
};

#define HAS(name, value) {cudaDevAttr##name, value},

static const struct setting common[] = {
#include "emu/device/cards/common.def"
    {0}};

static const struct {
    const char *id, *name;
    uint64_t memory;
    const struct setting *settings;
} cards[] = {
#define CARD(id, name, memory, ...) {id, name, memory, (const struct setting[]){__VA_ARGS__{0}}},
#include "emu/device/cards/t4.def"

#include "emu/device/cards/a100.def"

#include "emu/device/cards/rtx3080ti.def"

#include "emu/device/cards/h100.def"

#include "emu/device/cards/rtx5090.def"

#include "emu/device/cards/gb10.def"
};

static void apply(struct emu_card *card, const struct setting *settings)
{
    for (; settings->attribute; settings++)
        card->attributes[settings->attribute] = settings->value;
}

bool emu_card_at(unsigned index, struct emu_card *card)
{
    if (index >= COUNT_OF(cards))
        return false;
    *card = (struct emu_card){
        .id = cards[index].id, .name = cards[index].name, .memory = cards[index].memory};
    apply(card, common);
    apply(card, cards[index].settings);
    card->capability = (uint32_t)(10 * card->attributes[cudaDevAttrComputeCapabilityMajor] +
                                  card->attributes[cudaDevAttrComputeCapabilityMinor]);
    return true;
}

bool emu_card_named(const char *id, struct emu_card *card)
{
    for (unsigned i = 0; i < COUNT_OF(cards); i++)
        if (strcasecmp(cards[i].id, id) == 0)
            return emu_card_at(i, card);
    return false;
}
