#include "emu/device/settings.h"

#include "base/debug.h"
#include "base/number.h"
#include "emu/device/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_THREADS = 1024, MAX_MEMORY_MIB = 1 << 24 };

static bool read_count(const char *variable, unsigned most, unsigned *count)
{
    const char *text = getenv(variable);
    if (!text || !*text)
        return true;
    char *end = NULL;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > most) {
        hw_message("%s is '%s', but must be a number from 1 to %u", variable, text, most);
        return false;
    }
    *count = (unsigned)value;
    return true;
}

static bool read_number(const char *variable, const char *(*parse)(const char *, uint64_t *),
                        uint64_t *value, bool *is_set)
{
    const char *text = getenv(variable);
    *is_set = text && *text;
    const char *expected = *is_set ? parse(text, value) : NULL;
    if (expected)
        hw_message("%s is '%s', but must be %s", variable, text, expected);
    return !expected;
}

static bool read_debugging(struct emu_debugging *debugging)
{
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    debugging->blocks_launches = blocking && strtol(blocking, NULL, 10) != 0;
    bool has_timeout = false;
    return read_number("HOSTWARP_SCHEDULE_SEED", number_parse_whole, &debugging->seed,
                       &debugging->random_schedule) &&
           read_number("HOSTWARP_KERNEL_TIMEOUT", number_parse_seconds, &debugging->kernel_timeout,
                       &has_timeout);
}

static bool read_card(struct emu_settings *settings)
{
    struct emu_card *card = &settings->card;
    const char *id = getenv("HOSTWARP_DEVICE");
    settings->names_card = id && *id;
    if (emu_card_named(settings->names_card ? id : EMU_DEFAULT_CARD, card))
        return true;
    char known[256] = "";
    for (unsigned i = 0; emu_card_at(i, card); i++)
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", i ? ", " : "",
                 card->id);
    hw_message("HOSTWARP_DEVICE is '%s', but must be one of %s", id, known);
    return false;
}

static bool read_memory(struct emu_settings *settings)
{
    unsigned most = MAX_MEMORY_MIB;
    if (!read_count("HOSTWARP_MEMORY_MB", MAX_MEMORY_MIB, &most))
        return false;
    /* Half of a limited address space is left for the program's own mappings. */
    uint64_t usable = MIN(settings->machine_memory, emu_machine_address_space() / 2);
    settings->backed = MIN(emu_machine_for_devices(usable), (uint64_t)most << 20);
    settings->device_memory = MIN(settings->backed, settings->card.memory);
    return true;
}

/* python/_hostwarp acts on it. */
static bool check_torch(void)
{
    const char *choice = getenv("HOSTWARP_TORCH") ?: "";
    bool is_known = !*choice || strcmp(choice, "ptx") == 0 || strcmp(choice, "cpu") == 0;
    if (!is_known)
        hw_message("HOSTWARP_TORCH is '%s', but must be ptx or cpu", choice);
    return is_known;
}

bool emu_settings_read(struct emu_settings *settings)
{
    struct emu_machine machine = emu_machine_measure("");
    *settings = (struct emu_settings){
        .devices = 1,
        .threads = machine.cpus,
        .cpus = machine.cpus,
        .machine_memory = machine.memory,
    };
    return read_card(settings) && read_memory(settings) &&
           read_count("HOSTWARP_DEVICES", EMU_MAX_DEVICES, &settings->devices) &&
           read_count("HOSTWARP_THREADS", MAX_THREADS, &settings->threads) &&
           read_debugging(&settings->debugging) && check_torch();
}

void emu_settings_change_card(struct emu_settings *settings, const struct emu_card *card)
{
    settings->card = *card;
    settings->device_memory = MIN(settings->backed, card->memory);
}

void emu_card_uuid(const struct emu_card *card, int physical, unsigned char uuid[16])
{
    static const unsigned char prefix[16] = "hostwarp";
    memcpy(uuid, prefix, sizeof prefix);
    uuid[0] += (unsigned char)physical; /* so that a short prefix tells the cards apart */
    uuid[14] = (unsigned char)card->capability;
    uuid[15] = (unsigned char)physical;
}

void emu_card_uuid_text(const struct emu_card *card, int physical, char text[EMU_UUID_TEXT_SIZE])
{
    unsigned char uuid[16];
    emu_card_uuid(card, physical, uuid);
    char *end = stpcpy(text, "GPU");
    for (unsigned i = 0; i < sizeof uuid; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        end += snprintf(end, sizeof "-00", starts_group ? "-%02x" : "%02x", uuid[i]);
    }
}

static int find_by_uuid(const struct emu_settings *settings, const char *prefix, size_t length)
{
    int found = -1, matches = 0;
    for (int physical = 0; physical < (int)settings->devices; physical++) {
        char uuid[EMU_UUID_TEXT_SIZE];
        emu_card_uuid_text(&settings->card, physical, uuid);
        if (strncasecmp(uuid, prefix, length) == 0) {
            found = physical;
            matches++;
        }
    }
    return matches == 1 ? found : -1;
}

int emu_settings_find_card(const struct emu_settings *settings, const char *name, const char **end)
{
    name += strspn(name, " ");
    if (strncmp(name, "GPU-", strlen("GPU-")) == 0) {
        size_t length = strcspn(name, ",");
        *end = name + length;
        return length > strlen("GPU-") ? find_by_uuid(settings, name, length) : -1;
    }
    long physical = strtol(name, (char **)end, 10);
    return *end != name && physical >= 0 && physical < settings->devices ? (int)physical : -1;
}
