/* The handles that programs hold. They are numbers, not addresses, so that a stale or made-up one
 * is recognised, and none equals an address or a small integer. */
#ifndef HOSTWARP_EMU_DEVICE_HANDLE_H
#define HOSTWARP_EMU_DEVICE_HANDLE_H

enum emu_handle_kind {
    EMU_HANDLE_STREAM = 1,
    EMU_HANDLE_EVENT,
    EMU_HANDLE_POOL,
    EMU_HANDLE_LIBRARY,
    EMU_HANDLE_SYMBOL,
    EMU_HANDLE_ARRAY,
    EMU_HANDLE_MIPMAP,
    EMU_HANDLE_GRAPH,
    EMU_HANDLE_NODE,
    EMU_HANDLE_EXEC,
    EMU_HANDLE_USER_OBJECT,
    EMU_HANDLE_LINK,
    EMU_HANDLE_PIECE,
};

/* NULL if memory has run out. */
void *emu_handle_create(enum emu_handle_kind kind, void *object);
/* The object, or NULL unless this is a live handle of that kind. */
void *emu_handle_find(enum emu_handle_kind kind, const void *handle);
/* Takes a live handle or NULL. */
void emu_handle_release(const void *handle);

#endif
