/* The findings as text. */
#include "cli/inspect/survey.h"

#include <stdio.h>
#include <string.h>

enum { LABEL_WIDTH = 13, LINE_WIDTH = 100 };

static void print_label(const char *label)
{
    printf("  %-*s", LABEL_WIDTH - 2, label);
}

static void print_list(const char *label, const cJSON *list)
{
    size_t column = LINE_WIDTH;
    for (const cJSON *item = list->child; item; item = item->next) {
        size_t length = strlen(item->valuestring);
        if (column + length >= LINE_WIDTH) {
            printf("%s", item == list->child ? "" : "\n");
            print_label(item == list->child ? label : "");
            column = LABEL_WIDTH;
        }
        printf(" %s", item->valuestring);
        column += length + 1;
    }
    if (list->child)
        printf("\n");
}

static void print_module(const cJSON *module)
{
    print_list("module", json_member(module, "targets"));
    const char *chosen = json_text(module, "chosen");
    print_label("  PTX");
    printf(" %s", chosen ? chosen : "none");
    const char *card_source = json_text(module, "card_source");
    if (card_source)
        printf(" (the card would run code built for %s)", card_source);
    printf("\n");
    for (const cJSON *kernel = json_member(module, "kernels")->child; kernel;
         kernel = kernel->next) {
        print_label("  kernel");
        printf(" %s\n", json_text(kernel, "name"));
        for (const cJSON *gap = json_member(kernel, "unsupported")->child; gap; gap = gap->next) {
            print_label("    lacks");
            printf(" %s (PTX line %d)\n", json_text(gap, "what"),
                   json_member(gap, "ptx_line")->valueint);
        }
    }
}

static void print_file(const cJSON *file)
{
    printf("%s\n", json_text(file, "path"));
    print_label("runtime");
    printf(" %s", json_text(file, "runtime"));
    if (cJSON_IsNumber(json_member(file, "cuda")))
        printf(", CUDA %d", json_member(file, "cuda")->valueint);
    printf("\n");
    print_list("libraries", json_member(file, "gpu_libraries"));
    print_list("calls", json_member(file, "calls"));
    print_list("lacks", json_member(file, "unsupported_calls"));
    for (const cJSON *module = json_member(file, "modules")->child; module; module = module->next)
        print_module(module);
    printf("\n");
}

static void summarize_file(const cJSON *file)
{
    int modules = 0, with_ptx = 0, kernels = 0, lacking = 0;
    for (const cJSON *module = json_member(file, "modules")->child; module; module = module->next) {
        modules++;
        with_ptx += json_text(module, "chosen") != NULL;
        for (const cJSON *kernel = json_member(module, "kernels")->child; kernel;
             kernel = kernel->next, kernels++)
            lacking += json_member(kernel, "unsupported")->child != NULL;
    }
    int calls = cJSON_GetArraySize(json_member(file, "unsupported_calls"));
    if (modules || calls)
        printf("%s\n", json_text(file, "path"));
    if (modules)
        printf("  %d of %d modules have PTX\n", with_ptx, modules);
    if (kernels)
        printf("  %d of %d kernels in that PTX can run\n", kernels - lacking, kernels);
    if (calls)
        printf("  %d of %d calls are not supported; --json lists them\n", calls,
               cJSON_GetArraySize(json_member(file, "calls")));
}

void survey_print(const cJSON *report, const struct survey *survey)
{
    for (const cJSON *file = json_member(report, "files")->child; file; file = file->next)
        (survey->is_package ? summarize_file : print_file)(file);
    const char *program = json_text(report, "program"), *verdict = json_text(report, "verdict");
    const cJSON *problem = survey->problems->child;
    if (text_starts_with(verdict, "some "))
        printf("%s can run on the emulated %s, but %s:\n", program, survey->card.id, verdict);
    else
        printf("%s %s on the emulated %s%s\n", program, verdict, survey->card.id,
               problem ? ":" : ".");
    for (; problem; problem = problem->next)
        printf("  %s\n", problem->valuestring);
}
