/* The list of tools. Nothing else in emu/ names one; they see the device through emu/observer.h. */
#include "emu/observer.h"
#include "emu/tools/check/check.h"
#include "emu/tools/coverage.h"
#include "emu/tools/profile/start.h"

const struct emu_observer *emu_observer;
void (*_Atomic emu_locate_script)(char *place, size_t size);

void emu_observer_choose_early(void)
{
    if (!emu_observer)
        coverage_start();
}

void emu_observer_choose(void)
{
    emu_observer_choose_early();
    check_start();
    profile_start();
    trace_start();
}
