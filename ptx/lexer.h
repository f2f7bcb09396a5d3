/* PTX's tokens, and the parser's way out on an error. */
#ifndef HOSTWARP_PTX_LEXER_H
#define HOSTWARP_PTX_LEXER_H

#include "ptx/module.h"
#include "ptx/names.h"

/* Zeros that follow a unit's text, so that it can be read a vector at a time. */
enum { TEXT_PADDING = 32 };

enum { TOKEN_END = 0 };

/* Punctuation of one character is that character. */
enum token_kind {
    TOKEN_NAME = 256,
    TOKEN_DOTTED, /* a directive, type or modifier, with its dot */
    TOKEN_NUMBER,
    TOKEN_STRING, /* with its quotes */
    TOKEN_SHL,
    TOKEN_SHR,
    TOKEN_LE,
    TOKEN_GE,
    TOKEN_EQ,
    TOKEN_NE,
    TOKEN_AND,
    TOKEN_OR,
};

struct token {
    int kind;
    uint32_t line;
    struct span span;
};

struct parser {
    struct ptx_module *module;
    struct arena *arena;  /* the module's */
    struct arena scratch; /* freed when ptx_parser_run returns */
    uint32_t unit;
    struct token token; /* the next one to be taken */
    unsigned depth;
    struct ptx_error *error;
    jmp_buf escape;
};

/* Calls `step`, and returns false if that fails or runs out of memory. */
bool ptx_parser_run(struct ptx_module *module, void (*step)(struct parser *p, void *argument),
                    void *argument, struct ptx_error *error);

/* Fills in an error that gives the number and the text of the line that holds `at`. */
void ptx_error_at(struct ptx_error *error, enum ptx_status status, const struct ptx_unit *unit,
                  struct token at, const char *format, ...) __attribute__((format(printf, 5, 6)));
/* The token, or a place on its line if it is a name that the parser has put together. */
struct token lex_place(const struct parser *p, struct token token);
/* Ends the step with such an error. */
#define PARSE_ERROR(p, status, at, ...)                                                 \
    (ptx_error_at((p)->error, status, &(p)->module->units[(p)->unit], lex_place(p, at), \
                  __VA_ARGS__),                                                         \
     ptx_parser_escape(p))
#define MALFORMED(p, at, ...) PARSE_ERROR(p, PTX_MALFORMED, at, __VA_ARGS__)
#define UNSUPPORTED(p, at, ...) PARSE_ERROR(p, PTX_UNSUPPORTED, at, __VA_ARGS__)
_Noreturn void ptx_parser_escape(struct parser *p);
_Noreturn void lex_unexpected(struct parser *p, const char *expected);

/* Makes the first token at or after `text`, which is on `line`, the next one. */
void lex_seek(struct parser *p, const char *text, uint32_t line);
struct token lex_take(struct parser *p);
/* The token after the next one. */
struct token lex_peek(struct parser *p);
bool lex_accept(struct parser *p, int kind);
bool lex_accept_word(struct parser *p, const char *word);
struct token lex_expect(struct parser *p, int kind);
/* The end of the comment, line marker or string that starts at `text`, or `text` if none does. */
const char *lex_skip_inert(struct parser *p, const char *text, uint32_t *line);

/* Bracket each level of a construct that nests, to bound the depth. */
void lex_descend(struct parser *p);
void lex_ascend(struct parser *p);

#endif
