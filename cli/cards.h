/* The choice of the emulated card. */
#ifndef HOSTWARP_CLI_CARDS_H
#define HOSTWARP_CLI_CARDS_H

#include "cli/command.h"
#include "emu/device/card.h"

/* --device. */
extern const struct cli_option card_options[];

/* For a command that has card_options, which have checked the choice. */
struct emu_card card_chosen(void);
/* If the user has named none, a program's PTX may choose another than that one. */
bool card_is_named(void);

#endif
