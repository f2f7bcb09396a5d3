#include "jit/cache/forms.h"

#include "base/debug.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct jit_forms {
    const struct jit_identity *identity;
    const struct jit_routine_table *routines;
    struct jit_spec spec;
    pthread_mutex_t lock; /* covers the rest */
    bool has_asked;
    struct jit_code *serial;
    struct trial trial;
};

struct jit_forms *jit_forms_create(const struct jit_identity *identity, const struct jit_spec *spec,
                                   const struct jit_routine_table *routines)
{
    struct jit_forms *forms = malloc(sizeof *forms);
    if (!forms)
        return NULL;
    *forms = (struct jit_forms){.identity = identity,
                                .routines = routines,
                                .spec = *spec,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    forms->spec.serial = true;
    return forms;
}

void jit_forms_release(struct jit_forms *forms)
{
    if (!forms)
        return;
    jit_tiers_release(forms->serial);
    pthread_mutex_destroy(&forms->lock);
    free(forms);
}

static uint64_t word_of(const uint8_t *params, uint64_t words)
{
    uint64_t word;
    memcpy(&word, params + sizeof word * __builtin_ctzll(words), sizeof word);
    return word;
}

/* Through two equal pointers, one lane may read what another stores. */
bool jit_code_has_choice(const struct jit_code *code, const uint8_t *params)
{
    if (!code->forms)
        return false;
    for (uint64_t some = code->facts.serial_form.pointers; some; some &= some - 1)
        for (uint64_t others = some & (some - 1); others; others &= others - 1)
            if (word_of(params, some) == word_of(params, others) && word_of(params, some) >> 32)
                return false;
    return true;
}

/* A launch is planned and laid out by the vector form's facts. */
static bool can_stand_in(const struct jit_code *serial, const struct jit_facts *facts)
{
    return serial && !jit_code_is_interpreted(serial) && serial->facts.sweeps &&
           serial->facts.sweeps <= facts->sweeps && serial->facts.divisible == facts->divisible &&
           serial->facts.local_stride == facts->local_stride;
}

/* Other workers go on meanwhile. A failure leaves them the vector form. */
static void ask_for_serial_form(const struct jit_code *code)
{
    struct jit_forms *forms = code->forms;
    struct ptx_error error;
    forms->has_asked = true;
    pthread_mutex_unlock(&forms->lock);
    struct jit_code *serial =
        jit_tiers_create(code->kernel, forms->identity, &forms->spec, forms->routines, &error);
    pthread_mutex_lock(&forms->lock);
    forms->serial = serial;
}

static uint64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

struct jit_run jit_code_begin_run(const struct jit_code *code, uint32_t blocks)
{
    struct jit_forms *forms = code->forms;
    pthread_mutex_lock(&forms->lock);
    if (!forms->has_asked && trial_is_worthwhile(&forms->trial))
        ask_for_serial_form(code);
    struct trial_run plan =
        trial_plan(&forms->trial, blocks, can_stand_in(forms->serial, &code->facts));
    jit_entry *entry = (plan.is_serial ? forms->serial : code)->entry;
    pthread_mutex_unlock(&forms->lock);
    return (struct jit_run){entry, plan, nanoseconds()};
}

void jit_code_end_run(const struct jit_code *code, const struct jit_run *run)
{
    uint64_t time = nanoseconds() - run->since;
    struct trial *trial = &code->forms->trial;
    pthread_mutex_lock(&code->forms->lock);
    uint64_t due = trial->due;
    trial_record(trial, run->plan, time);
    if (trial->due != due && debug_enabled_for(DEBUG_TIME, code->kernel->entry->name))
        hw_message("a block of %s takes %llu ns in vectors and %llu ns serially",
                   code->kernel->entry->name,
                   (unsigned long long)(trial->forms[0].time / trial->forms[0].blocks),
                   (unsigned long long)(trial->forms[1].time / trial->forms[1].blocks));
    pthread_mutex_unlock(&code->forms->lock);
}
