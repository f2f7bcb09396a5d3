/* Which card to pose as when the user has named none. Nothing here needs the lock. */
#ifndef HOSTWARP_EMU_DEVICE_CARD_CHOICE_H
#define HOSTWARP_EMU_DEVICE_CARD_CHOICE_H

#include "emu/device/card.h"
#include "ptx/fatbin.h"

/* Sets `card` to the one that suits these modules best. Returns a module for whose sake that is not
 * the default card, or else NULL. */
const struct ptx_fatbin_units *emu_card_choose(const struct ptx_fatbin_units *modules, size_t count,
                                               struct emu_card *card);

#endif
