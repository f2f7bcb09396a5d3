#include "cli/cards.h"

#include "cli/text.h"

#include <stdlib.h>

static const char *check_card(const char *value)
{
    struct emu_card card;
    if (emu_card_named(value, &card))
        return NULL;
    static char *expected;
    for (unsigned i = 0; emu_card_at(i, &card); i++) {
        char *longer = text_format("%s %s", i ? expected : "one of:", card.id);
        free(expected);
        expected = longer;
    }
    return expected;
}

const struct cli_option card_options[] = {
    {"device", "CARD",
     "the card to emulate (default: the " EMU_DEFAULT_CARD ", unless the PTX needs another)",
     .variable = "HOSTWARP_DEVICE", .check = check_card},
    {0},
};

bool card_is_named(void)
{
    return *(getenv("HOSTWARP_DEVICE") ?: "");
}

struct emu_card card_chosen(void)
{
    struct emu_card card;
    if (!emu_card_named(getenv("HOSTWARP_DEVICE") ?: "", &card))
        emu_card_named(EMU_DEFAULT_CARD, &card);
    return card;
}
