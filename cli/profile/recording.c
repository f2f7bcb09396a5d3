#include "cli/profile/recording.h"

#include "base/debug.h"
#include "base/elf_file.h"
#include "cli/failures.h"
#include "cli/text.h"
#include "emu/tools/profile/segment.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool recording_make(struct recording *recording, const char *variable, const char *value,
                    char **command_line)
{
    const char *parent = getenv("TMPDIR");
    recording->folder =
        text_format("%s/hostwarp-records-XXXXXX", parent && *parent == '/' ? parent : "/tmp");
    if (!mkdtemp(recording->folder)) {
        hw_message("cannot create %s: %s", recording->folder, strerror(errno));
        free(recording->folder);
        return false;
    }
    text_set_variable("HOSTWARP_RECORDS", recording->folder);
    text_set_variable(variable, value);
    recording->begin = record_now();
    recording->complete = failures_watch(command_line, &recording->status);
    recording->end = record_now();
    return true;
}

static int is_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* In the order of their names. */
static struct words list_files(const char *folder)
{
    struct words paths = {0};
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_file, alphasort);
    for (int i = 0; i < count; i++) {
        char *path = text_format("%s/%s", folder, entries[i]->d_name);
        words_add(&paths, path);
        free(path);
        free(entries[i]);
    }
    free((void *)entries);
    return paths;
}

void recording_release(struct recording *recording)
{
    struct words paths = list_files(recording->folder);
    for (size_t i = 0; i < paths.count; i++)
        unlink(paths.items[i]);
    words_release(&paths);
    rmdir(recording->folder);
    free(recording->folder);
}

/* Returns the record's size, or 0 at the end. The segment lay in the memory of a program that may
 * have written anywhere. */
static size_t parse_record(const char *bytes, size_t left, struct record *record)
{
    struct record_head head;
    if (left < sizeof head)
        return 0;
    memcpy(&head, bytes, sizeof head);
    if (!head.kind || head.size > left || head.body_size > sizeof record->as ||
        head.size < sizeof head + head.body_size)
        return 0;
    record->kind = head.kind;
    memset(&record->as, 0, sizeof record->as);
    memcpy(&record->as, bytes + sizeof head, head.body_size);
    const char *text = bytes + sizeof head + head.body_size;
    for (unsigned i = 0; i < RECORD_MOST_TEXTS; i++) {
        const char *end = memchr(text, 0, (size_t)(bytes + head.size - text));
        bool is_there = i < head.text_count && end;
        record->texts[i] = is_there ? text : "";
        text = is_there ? end + 1 : text;
    }
    return head.size;
}

void recording_read(const struct recording *recording,
                    void (*visit)(const struct record *record, void *context), void *context)
{
    struct words paths = list_files(recording->folder);
    struct record record = {.writer = -1U};
    uint64_t last_writer = 0;
    for (size_t i = 0; i < paths.count; i++) {
        char *rest = NULL;
        uint64_t writer = strtoull(basename(paths.items[i]), &rest, 16);
        struct elf_bytes segment;
        if (*rest != '-' || !elf_map(paths.items[i], &segment))
            continue;
        int process = (int)strtol(rest + 1, NULL, 10);
        record.writer += writer != last_writer || process != record.process;
        record.process = process;
        last_writer = writer;
        for (size_t at = 0, size;
             (size = parse_record((const char *)segment.data + at, segment.size - at, &record));
             at += size)
            visit(&record, context);
        elf_unmap(segment);
    }
    words_release(&paths);
}
