/* Each becomes the device's observer if the environment asks for it. */
#ifndef HOSTWARP_EMU_TOOLS_PROFILE_START_H
#define HOSTWARP_EMU_TOOLS_PROFILE_START_H

void profile_start(void);
void trace_start(void);

#endif
