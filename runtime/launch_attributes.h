/* The attributes of one launch. */
#ifndef HOSTWARP_RUNTIME_LAUNCH_ATTRIBUTES_H
#define HOSTWARP_RUNTIME_LAUNCH_ATTRIBUTES_H

#include "runtime/resolve.h"

/* Checks them all, and puts those that change how the kernel runs into `launch`. */
enum status launch_attributes_read(const cudaLaunchConfig_t *config, struct emu_launch *launch);
/* For a launch whose attributes were read as ST_NOT_SUPPORTED. The error sticks if a GPU would have
 * taken the launch. */
enum status launch_attributes_refuse(const struct call *call, const cudaLaunchConfig_t *config);
/* Once the launch is submitted: records its events, and lets a capture keep the rest. May unlock.
 */
enum status launch_attributes_finish(struct call *call, const cudaLaunchConfig_t *config);

#endif
