/* The loader of compiled objects, on object.c. */
#include "jit/cache/loader.h"
#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

static uintptr_t from_libc(const void *context, const char *name)
{
    (void)context;
    return (uintptr_t)dlsym(RTLD_DEFAULT, name);
}

static uintptr_t without_memmove(const void *context, const char *name)
{
    (void)context;
    return strcmp(name, "memmove") == 0 ? 0 : from_libc(NULL, name);
}

static struct elf_bytes read_object(void)
{
    struct elf_bytes object;
    object.data = unit_read_file(OBJECT_PATH, &object.size);
    return object;
}

/* The kernel refuses to read a file into memory that is not writable. */
static bool is_writable(void *place)
{
    int zeros = open("/dev/zero", O_RDONLY);
    ck_assert_int_ge(zeros, 0);
    return zeros >= 0 && read(zeros, place, 1) == 1;
}

UNIT_TEST(loaded_code_reaches_its_data_and_its_routines)
{
    struct elf_bytes object = read_object();
    struct jit_image image;
    struct ptx_error error;
    ck_assert_msg(jit_image_load(&image, object, from_libc, NULL, &error), "%s", error.text);
    memset((void *)object.data, 0, object.size);
    long (*entry)(long) = (long (*)(long))image.entry;
    ck_assert_int_eq(entry(2), 1000 + 4 + 1 + 3);
    ck_assert_int_eq(entry(3), 1000 + 9 + 2 + 5);
    ck_assert_uint_lt(image.entry - (uintptr_t)image.base, image.text_size);
    ck_assert(!is_writable(image.base));
    jit_image_release(&image);
}

UNIT_TEST(a_missing_routine_is_named)
{
    struct jit_image image;
    struct ptx_error error;
    ck_assert(!jit_image_load(&image, read_object(), without_memmove, NULL, &error));
    ASSERT_CONTAINS(error.text, "calls memmove");
    ck_assert_ptr_null(image.base);
}

UNIT_TEST(a_cut_object_is_refused)
{
    struct jit_image image;
    struct ptx_error error;
    for (struct elf_bytes object = read_object(); object.size-- > 0;)
        ck_assert(!jit_image_load(&image, object, from_libc, NULL, &error));
}
