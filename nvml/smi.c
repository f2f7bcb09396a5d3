/* nvidia-smi: the forms of the command with which scripts look for a GPU. */
#include "base/debug.h"
#include "nvml/gpus.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* As NVIDIA's command has them. */
enum { EXIT_BAD_ARGUMENT = 2, EXIT_NO_SUCH_GPU = 6, EXIT_NO_DRIVER = 9 };
enum { MAX_FIELDS = 64 };

static const char usage[] =
    "usage: nvidia-smi [-L | --version | --query-gpu=FIELD,... --format=csv[,noheader][,nounits]]\n"
    "                  [-i INDEX|UUID|PCI_ADDRESS,...]\n"
    "       nvidia-smi c2c|nvlink --status [-i ...]\n"
    "This is hostwarp's stand-in. It describes the emulated cards.\n";

enum value {
    UNKNOWN,
    INDEX,
    COUNT,
    NAME,
    UUID,
    BUS_ID,
    CAPABILITY,
    DRIVER,
    MODE,
    MEMORY,
    FREE,
    USED,
    ZERO
};

static const struct field {
    const char *name;
    enum value value;
    const char *unit;
} fields[] = {
    {"index", INDEX, NULL},
    {"count", COUNT, NULL},
    {"name", NAME, NULL},
    {"gpu_name", NAME, NULL},
    {"uuid", UUID, NULL},
    {"gpu_uuid", UUID, NULL},
    {"pci.bus_id", BUS_ID, NULL},
    {"gpu_bus_id", BUS_ID, NULL},
    {"compute_cap", CAPABILITY, NULL},
    {"driver_version", DRIVER, NULL},
    {"compute_mode", MODE, NULL},
    {"memory.total", MEMORY, "MiB"},
    {"memory.free", FREE, "MiB"},
    {"memory.used", USED, "MiB"},
    {"memory.reserved", ZERO, "MiB"},
    {"serial", UNKNOWN, NULL},
    {"gpu_serial", UNKNOWN, NULL},
    {"display_active", UNKNOWN, NULL},
    {"display_mode", UNKNOWN, NULL},
    {"persistence_mode", UNKNOWN, NULL},
    {"mig.mode.current", UNKNOWN, NULL},
    {"pstate", UNKNOWN, NULL},
    {"temperature.gpu", UNKNOWN, NULL},
    {"fan.speed", UNKNOWN, "%"},
    {"utilization.gpu", UNKNOWN, "%"},
    {"utilization.memory", UNKNOWN, "%"},
    {"power.draw", UNKNOWN, "W"},
    {"power.limit", UNKNOWN, "W"},
};

struct request {
    struct gpus gpus;
    uint32_t chosen; /* a bit for each card */
    const struct field *fields[MAX_FIELDS];
    unsigned field_count;
    bool list, version, csv, no_header, no_units;
};

static void print_value(const struct request *request, const struct gpu *gpu,
                        const struct field *field)
{
    const char *const texts[] = {
        [UNKNOWN] = "[N/A]",    [NAME] = gpu->name, [UUID] = gpu->uuid,
        [BUS_ID] = gpu->bus_id, [MODE] = "Default", [DRIVER] = GPUS_DRIVER_VERSION,
        [ZERO] = "0",
    };
    if (texts[field->value])
        fputs(texts[field->value], stdout);
    else if (field->value == CAPABILITY)
        printf("%u.%u", gpu->capability / 10, gpu->capability % 10);
    else if (field->value == MEMORY)
        printf("%lu", gpu->memory >> 20);
    else if (field->value == FREE)
        printf("%lu", (gpu->memory - gpu_used_memory(gpu)) >> 20);
    else if (field->value == USED)
        printf("%lu", gpu_used_memory(gpu) >> 20);
    else
        printf("%u", field->value == INDEX ? gpu->index : request->gpus.count);
    if (field->unit && field->value != UNKNOWN && !request->no_units)
        printf(" %s", field->unit);
}

/* With no card, it is the header. */
static void print_fields(const struct request *request, const struct gpu *gpu)
{
    for (unsigned i = 0; i < request->field_count; i++) {
        const struct field *field = request->fields[i];
        fputs(i ? ", " : "", stdout);
        if (gpu)
            print_value(request, gpu, field);
        else
            printf(field->unit ? "%s [%s]" : "%s", field->name, field->unit);
    }
    putchar('\n');
}

static void print_report(const struct request *request)
{
    const int major = GPUS_CUDA_VERSION / 1000, minor = GPUS_CUDA_VERSION % 1000 / 10;
    if (request->version) {
        printf("NVIDIA-SMI version  : " GPUS_DRIVER_VERSION " (hostwarp's stand-in)\n"
               "DRIVER version      : " GPUS_DRIVER_VERSION "\nCUDA Version        : %d.%d\n",
               major, minor);
        return;
    }
    if (request->field_count && !request->no_header)
        print_fields(request, NULL);
    else if (!request->field_count && !request->list)
        printf("| NVIDIA-SMI " GPUS_DRIVER_VERSION "    Driver Version: " GPUS_DRIVER_VERSION
               "    CUDA Version: %d.%d |\n",
               major, minor);
    for (unsigned i = 0; i < request->gpus.count; i++) {
        const struct gpu *gpu = &request->gpus.items[i];
        if (request->chosen && !(request->chosen >> i & 1))
            continue;
        if (request->field_count)
            print_fields(request, gpu);
        else if (request->list)
            printf("GPU %u: %s (UUID: %s)\n", i, gpu->name, gpu->uuid);
        else
            printf("| %3u  %s | %s | %luMiB / %luMiB |\n", i, gpu->name, gpu->bus_id,
                   gpu_used_memory(gpu) >> 20, gpu->memory >> 20);
    }
}

static int take_id(struct request *request, const char *word)
{
    char *end = NULL;
    unsigned long index = strtoul(word, &end, 10);
    const struct gpu *gpu = !*end && index < request->gpus.count ? &request->gpus.items[index]
                                                                 : gpus_find(&request->gpus, word);
    if (!gpu) {
        hw_message("nvidia-smi: there is no device '%s'", word);
        return EXIT_NO_SUCH_GPU;
    }
    request->chosen |= 1U << gpu->index;
    return 0;
}

static int take_field(struct request *request, const char *word)
{
    for (size_t i = 0; i < COUNT_OF(fields) && request->field_count < MAX_FIELDS; i++) {
        if (strcmp(word, fields[i].name) == 0) {
            request->fields[request->field_count++] = &fields[i];
            return 0;
        }
    }
    hw_message("nvidia-smi: the field '%s' is not supported", word);
    return EXIT_BAD_ARGUMENT;
}

static int take_format(struct request *request, const char *word)
{
    bool *flag = strcmp(word, "csv") == 0        ? &request->csv
                 : strcmp(word, "noheader") == 0 ? &request->no_header
                 : strcmp(word, "nounits") == 0  ? &request->no_units
                                                 : NULL;
    if (!flag) {
        hw_message("nvidia-smi: the format '%s' is not supported", word);
        return EXIT_BAD_ARGUMENT;
    }
    *flag = true;
    return 0;
}

static int take_list(struct request *request, char *list,
                     int (*take)(struct request *request, const char *word))
{
    int status = 0;
    for (const char *word; !status && (word = strtok_r(list, ", ", &list));)
        status = take(request, word);
    return status;
}

static int take_option(struct request *request, int option)
{
    switch (option) {
    case 'L':
        request->list = true;
        return 0;
    case 'V':
        request->version = true;
        return 0;
    case 'i':
        return take_list(request, optarg, take_id);
    case 'Q':
        return take_list(request, optarg, take_field);
    case 'F':
        return take_list(request, optarg, take_format);
    default:
        fputs(usage, stderr);
        return EXIT_BAD_ARGUMENT;
    }
}

int main(int count, char **arguments)
{
    static const struct option options[] = {
        {"list-gpus", no_argument, NULL, 'L'},
        {"version", no_argument, NULL, 'V'},
        {"id", required_argument, NULL, 'i'},
        {"query-gpu", required_argument, NULL, 'Q'},
        {"format", required_argument, NULL, 'F'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    static struct request request;
    if (!gpus_read(&request.gpus))
        return EXIT_NO_DRIVER;
    /* The status of the links is a list of the cards, since none has any. */
    bool asks_for_links =
        count > 2 && (strcmp(arguments[1], "c2c") == 0 || strcmp(arguments[1], "nvlink") == 0) &&
        (strcmp(arguments[2], "-s") == 0 || strcmp(arguments[2], "--status") == 0);
    request.list = asks_for_links;
    optind = asks_for_links ? 3 : 1;
    for (int option; (option = getopt_long(count, arguments, "Lhi:", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(usage, stdout) < 0;
        int status = take_option(&request, option);
        if (status)
            return status;
    }
    if (optind < count || request.csv != (request.field_count > 0))
        return take_option(&request, '?');
    print_report(&request);
    return fflush(stdout) != 0;
}
