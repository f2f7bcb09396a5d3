/* JAX starts its CUDA backend only if one of the driver's device nodes exists. So once its plugin
 * is loaded, Python's `stat` finds /dev/nvidiactl. Nothing else in the process does, the node
 * cannot be opened or listed, and no other process is touched. */
#ifndef HOSTWARP_RUNTIME_ENTRY_DEVICE_NODE_H
#define HOSTWARP_RUNTIME_ENTRY_DEVICE_NODE_H

#include <link.h>

/* Acts if the shared object that has just been relocated is that plugin. */
void device_node_offer(const struct dl_phdr_info *loaded);

#endif
