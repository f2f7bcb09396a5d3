#include "tests/unit/unit.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 60 };

static Suite *suite;
static char *scratch;

void *unit_read_file(const char *path, size_t *size)
{
    struct stat status;
    ck_assert_msg(stat(path, &status) == 0, "there is no %s", path);
    char *bytes = calloc((size_t)status.st_size + 1, 1);
    FILE *file = fopen(path, "rb");
    if (!file || !bytes)
        abort();
    *size = fread(bytes, 1, (size_t)status.st_size, file);
    fclose(file);
    return bytes;
}

void unit_write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    if (!file)
        abort();
    ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
    ck_assert_int_eq(fclose(file), 0);
}

void unit_cap_memory(size_t bytes)
{
#ifdef __SANITIZE_ADDRESS__
    (void)bytes;
#else
    char pages[32] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(pages, sizeof pages, file))
        abort();
    fclose(file);
    rlim_t cap = strtoul(pages, NULL, 10) * (size_t)getpagesize() + bytes;
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){cap, cap}), 0);
#endif
}

/* The folder is also the kernel cache, so that no test sees the user's or another test's. */
static void enter_empty_folder(void)
{
    char name[] = "XXXXXX";
    ck_assert(chdir(scratch) == 0 && mkdtemp(name) && chdir(name) == 0);
    char *folder = get_current_dir_name();
    setenv("HOSTWARP_CACHE_DIR", folder, 1);
    free(folder);
    /* With a small part of the machine's memory, what is free does not depend on other tests. */
    setenv("HOSTWARP_MEMORY_MB", "1024", 1);
}

void unit_register(const TTest *test, int rows)
{
    if (!suite)
        suite = suite_create(program_invocation_short_name);
    TCase *group = tcase_create(test->name);
    tcase_set_timeout(group, TIMEOUT_SECONDS);
    tcase_add_checked_fixture(group, enter_empty_folder, NULL);
    tcase_add_loop_test(group, test, 0, rows);
    suite_add_tcase(suite, group);
}

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int main(void)
{
    const char *temporary = getenv("TMPDIR");
    if (asprintf(&scratch, "%s/hostwarp-unit-XXXXXX", temporary ? temporary : "/tmp") < 0 ||
        !mkdtemp(scratch)) {
        perror("cannot make a folder for the tests");
        return EXIT_FAILURE;
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    nftw(scratch, remove_file, 16, FTW_DEPTH | FTW_PHYS);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
