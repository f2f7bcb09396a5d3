#include "ptx/form.h"

#include "ptx/parser.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>

enum { MAX_SPELLING = 256, MAX_GROUPS = 32 };

/* Empty at the end. */
static struct span next_word(struct span *rest)
{
    struct span word = span_split(rest, ' ');
    while (word.length == 0 && rest->length > 0)
        word = span_split(rest, ' ');
    return word;
}

static bool offers(struct span choices, const char *spelling)
{
    if (choices.text[0] == '!')
        span_split(&choices, '!');
    while (choices.length > 0)
        if (span_is(span_split(&choices, '|'), spelling))
            return true;
    return false;
}

static bool accepts_types(const struct ptx_op_info *info, const struct ptx_insn *insn)
{
    struct span rest = span_of(info->types);
    for (unsigned i = 0; i < PTX_MAX_TYPES && insn->types[i]; i++)
        if (!offers(next_word(&rest), ptx_types[insn->types[i]].spelling))
            return false;
    return next_word(&rest).length == 0;
}

struct groups {
    struct span choices[MAX_GROUPS];
    unsigned count;
    uint32_t required;
};

/* Gives each of `mods` a group of its own, leaving no required one empty. A modifier can be in
 * several groups, as the spaces of a copy are, so the first that offers it may be the wrong one. */
static bool assign(const struct groups *groups, const uint16_t *mods, unsigned count, uint32_t used)
{
    if (count == 0)
        return (groups->required & ~used) == 0;
    for (unsigned i = 0; i < groups->count; i++)
        if (!(used >> i & 1) && offers(groups->choices[i], ptx_mod_spellings[*mods]) &&
            assign(groups, mods + 1, count - 1, used | 1U << i))
            return true;
    return false;
}

static bool accepts_mods(const struct ptx_op_info *info, const struct ptx_insn *insn)
{
    struct groups groups = {0};
    struct span rest = span_of(info->modifiers);
    for (struct span word; (word = next_word(&rest)).length > 0;) {
        assert(groups.count < MAX_GROUPS);
        groups.required |= (uint32_t)(word.text[0] == '!') << groups.count;
        groups.choices[groups.count++] = word;
    }
    unsigned count = 0;
    while (count < PTX_MAX_MODS && insn->mods[count])
        count++;
    return assign(&groups, insn->mods, count, 0);
}

static struct slot slot_for(struct span word, const struct ptx_insn *insn)
{
    static const char *const words[] = {[SLOT_ANY] = "any",
                                        [SLOT_ADDRESS] = "addr",
                                        [SLOT_IMM] = "imm",
                                        [SLOT_LABEL] = "label",
                                        [SLOT_COORDS] = "coords"};
    struct slot slot = {.suffix = -1, .optional = word.text[word.length - 1] == '?'};
    word.length -= slot.optional;
    for (slot.kind = SLOT_COORDS; slot.kind > SLOT_TYPED; slot.kind--)
        if (span_is(word, words[slot.kind]))
            return slot;
    enum ptx_type first = insn->types[0];
    if (word.length == 1) {
        slot.suffix = word.text[0] - '0';
        slot.type = insn->types[slot.suffix];
    } else if (span_is(word, "wide")) {
        slot.type = ptx_int_type(2 * ptx_type_bits(first), ptx_type_is_signed(first));
    } else {
        slot.type = ptx_type_named(word);
    }
    assert(slot.type);
    return slot;
}

static struct row compile_row(struct arena *arena, enum ptx_op op, const struct ptx_insn *insn)
{
    const struct ptx_op_info *info = &ptx_ops[op];
    struct row row = {.op = op,
                      .free_form = strcmp(info->operands, "...") == 0,
                      .takes_vectors =
                          strstr(info->modifiers, "v2") || strstr(info->modifiers, "v4")};
    struct span rest = span_of(row.free_form ? "" : info->operands);
    for (struct span word; (word = next_word(&rest)).length > 0;) {
        if (span_is(word, "=")) {
            row.result_count = row.slot_count;
            continue;
        }
        struct slot slot = slot_for(word, insn);
        row.required_count += !slot.optional;
        ARENA_PUSH(arena, row.slots, row.slot_count, slot);
    }
    return row;
}

static enum ptx_mod mod_named(struct span name)
{
    for (enum ptx_mod mod = MOD_NONE + 1; mod < MOD_COUNT; mod++)
        if (span_is(name, ptx_mod_spellings[mod]))
            return mod;
    return MOD_NONE;
}

static enum ptx_space space_of(enum ptx_mod mod)
{
    static const uint8_t spaces[MOD_COUNT] = {
        [MOD_GLOBAL] = PTX_GLOBAL, [MOD_CONST] = PTX_CONST,       [MOD_LOCAL] = PTX_LOCAL,
        [MOD_SHARED] = PTX_SHARED, [MOD_SHARED_CTA] = PTX_SHARED, [MOD_SHARED_CLUSTER] = PTX_SHARED,
        [MOD_PARAM] = PTX_PARAM,   [MOD_PARAM_ENTRY] = PTX_PARAM, [MOD_PARAM_FUNC] = PTX_PARAM};
    return spaces[mod];
}

/* A shape of wgmma has one modifier for all numbers of columns. */
static enum ptx_mod shape_named(struct span name, unsigned *columns)
{
    static const char start[] = "m64n";
    size_t end = strlen(start);
    if (name.length <= end || memcmp(name.text, start, end) != 0 || name.text[end] == '0')
        return MOD_NONE;
    for (; end < name.length && isdigit((unsigned char)name.text[end]) && *columns < 1000; end++)
        *columns = 10 * *columns + (unsigned)(name.text[end] - '0');
    char general[MAX_SPELLING + 1];
    (void)snprintf(general, sizeof general, "%sN%.*s", start, (int)(name.length - end),
                   name.text + end);
    return mod_named(span_of(general));
}

/* False if one is unknown, or if there are more than any row takes. */
static bool read_suffixes(struct span suffixes, struct form *form)
{
    struct ptx_insn *insn = &form->insn;
    unsigned types = 0;
    unsigned mods = 0;
    while (suffixes.length > 0) {
        struct span word = span_split(&suffixes, '.');
        enum ptx_type type = ptx_type_named(word);
        enum ptx_mod mod = type ? MOD_NONE : mod_named(word);
        if (!type && !mod)
            mod = shape_named(word, &form->columns);
        if (type && types < PTX_MAX_TYPES)
            insn->types[types++] = type;
        else if (mod && mods < PTX_MAX_MODS)
            insn->mods[mods++] = mod;
        else
            return false;
        if (!insn->space)
            insn->space = space_of(mod);
    }
    return true;
}

static struct form *make_form(struct parser *p, struct span spelling)
{
    struct form *form = ARENA_NEW(p->arena, struct form, 1);
    struct ptx_insn *insn = &form->insn;
    form->spelling = arena_strndup(p->arena, spelling.text, spelling.length);
    struct span name = span_split(&spelling, '.');
    if (!read_suffixes(spelling, form))
        return form;
    form->vector =
        1U << (ptx_has(insn, MOD_V2) + 2 * ptx_has(insn, MOD_V4) + 3 * ptx_has(insn, MOD_V8));
    for (enum ptx_op op = OP_UNKNOWN + 1; op < OP_COUNT; op++) {
        const struct ptx_op_info *info = &ptx_ops[op];
        if (span_is(name, info->spelling) && accepts_types(info, insn) && accepts_mods(info, insn))
            ARENA_PUSH(p->arena, form->rows, form->row_count, compile_row(p->arena, op, insn));
    }
    return form;
}

struct form *ptx_parse_form(struct parser *p)
{
    char text[MAX_SPELLING];
    struct span spelling = {text, 0};
    if (p->token.kind != TOKEN_NAME)
        lex_unexpected(p, "an instruction");
    do {
        struct token part = lex_take(p);
        if (part.span.length > sizeof text - spelling.length)
            MALFORMED(p, part, "no instruction has so long a name");
        memcpy(text + spelling.length, part.span.text, part.span.length);
        spelling.length += part.span.length;
    } while (p->token.kind == TOKEN_DOTTED);

    struct ptx_names *forms = &p->module->state->forms;
    struct form *form = ptx_names_get(forms, spelling);
    if (!form) {
        form = make_form(p, spelling);
        ptx_names_set(forms, p->arena, span_of(form->spelling), form);
    }
    return form;
}
