/* Writes the manual page or a shell's completion from the table of commands. It runs during the
 * build and is not installed.
 *
 * Usage: describe man|bash|zsh */
#include "cli/cards.h"
#include "cli/help.h"
#include "cli/variables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void put_roff(const char *text)
{
    for (bool line_start = true; *text; line_start = *text++ == '\n') {
        if (line_start && (*text == '.' || *text == '\''))
            printf("\\&");
        if (*text == '-' || *text == '\\')
            printf(*text == '-' ? "\\-" : "\\e");
        else
            putchar(*text);
    }
}

static void put_item(const char *dashes, const char *name, const char *value, const char *help)
{
    printf(".TP\n\\fB%s", dashes);
    put_roff(name);
    printf("\\fR%s%s\n", value ? " " : "", value ? value : "");
    put_roff(help);
    putchar('\n');
}

static void write_manual(void)
{
    printf(".TH HOSTWARP 1 \"\" \"hostwarp " HOSTWARP_VERSION "\"\n"
           ".SH NAME\nhostwarp \\- " HELP_SUMMARY "\n"
           ".SH SYNOPSIS\n.B hostwarp\nCOMMAND [OPTION...] [OPERAND...]\n.br\n"
           ".B hostwarp\n\\-\\-help | \\-\\-version\n"
           ".SH DESCRIPTION\nhostwarp stands in for the CUDA runtime.\n"
           "It takes each kernel's PTX from the program and starts it in an interpreter.\n"
           "A kernel that runs for long is compiled in the background, and cached.\n"
           "The compiler may go on at the lowest priority after the program has ended.\n"
           "Times are the CPU's and predict no GPU's.\n.SH COMMANDS\n");
    for (size_t c = 0; cli_commands[c]; c++) {
        const struct command *command = cli_commands[c];
        printf(".SS \"hostwarp %s [OPTION...] %s\"\n", command->name, command->operands);
        put_roff(command->description);
        const struct cli_option *option = NULL;
        for (size_t i = 0; (option = command_option(command, i)); i++)
            put_item("\\-\\-", option->name, option->value, option->help);
    }
    printf(".SH ENVIRONMENT\n");
    for (const struct variable *variable = cli_variables; variable->name; variable++) {
        if (variable->help)
            put_item("", variable->name, NULL, variable->help);
    }
    printf(".SH EXIT STATUS\nA command that runs a program has that program's status,\n"
           "or 126 if it cannot be run and 127 if it is not found.\n"
           "A mistake in the command line gives 2.\n"
           ".SH EXAMPLES\n.nf\nnvcc add.cu \\-o add && hostwarp run ./add\n"
           "hostwarp build make && hostwarp run make test\n.fi\n"
           ".SH FILES\nThe full manual is installed in share/doc/hostwarp.\n");
}

static void put_cards(void)
{
    struct emu_card card;
    for (unsigned i = 0; emu_card_at(i, &card); i++)
        printf("%s%s", i ? " " : "", card.id);
}

/* `words` is what may follow, `valued` the options that take a value, and `files` says whether the
 * operand is a file. Once that is typed, the rest of the line is the program's. */
static void write_bash(void)
{
    printf("# bash completion for hostwarp\n_hostwarp() {\n"
           "    local word=${COMP_WORDS[COMP_CWORD]} words valued files i\n"
           "    COMPREPLY=()\n    case $COMP_CWORD:${COMP_WORDS[1]} in\n"
           "    1:*) words='--help --version");
    for (size_t c = 0; cli_commands[c]; c++)
        printf(" %s", cli_commands[c]->name);
    printf("' ;;\n");
    for (size_t c = 0; cli_commands[c]; c++) {
        const struct command *command = cli_commands[c];
        printf("    *:%s) words='--help' valued=' '", command->name);
        const struct cli_option *option = NULL;
        for (size_t i = 0; (option = command_option(command, i)); i++) {
            printf(" words+=' --%s'", option->name);
            if (option->value)
                printf(" valued+='--%s '", option->name);
        }
        if (command->operand_kind == OPERANDS_OPTIONAL)
            printf(" words+=$(tr '[|]' ' ' <<<'%s')", command->operands);
        else if (command->operand_kind != OPERANDS_NONE)
            printf(" files=1");
        printf(" ;;\n");
    }
    printf("    esac\n"
           "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
           "        [[ ${COMP_WORDS[i]} == -* ]] || return 0\n"
           "        [[ $valued == *\" ${COMP_WORDS[i]} \"* ]] && ((i++))\n"
           "    done\n"
           "    if [[ ${COMP_WORDS[COMP_CWORD - 1]} == --device ]]; then\n"
           "        words='");
    put_cards();
    printf("'\n"
           "    elif ((i > 2 && i > COMP_CWORD)) || [[ $files && $word != -* ]]; then\n"
           "        return 0\n"
           "    fi\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
           "}\ncomplete -o bashdefault -o default -F _hostwarp hostwarp\n");
}

/* Inside single quotes. */
static void put_quoted(const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            printf("'\\''");
        else
            putchar(*text);
    }
}

static void write_zsh_arguments(const struct command *command)
{
    printf("%s) _arguments -A '-*' '--help[show help]'", command->name);
    const struct cli_option *option = NULL;
    for (size_t i = 0; (option = command_option(command, i)); i++) {
        printf(" '--%s%s[", option->name, option->value ? "=" : "");
        put_quoted(option->help);
        putchar(']');
        if (option == card_options) {
            printf(":card:(");
            put_cards();
            putchar(')');
        } else if (option->value) {
            printf(":%s:%s", option->value, strcmp(option->value, "FILE") == 0 ? "_files" : "");
        }
        putchar('\'');
    }
    if (command->operand_kind == OPERANDS_COMMAND)
        printf(" '*::program:_normal'");
    else if (command->operand_kind == OPERANDS_ONE)
        printf(" ':file:_files'");
    else if (command->operand_kind == OPERANDS_OPTIONAL)
        printf(" \":action:($(tr '[|]' ' ' <<<'%s'))\"", command->operands);
    printf(" ;;\n");
}

static void write_zsh(void)
{
    printf("#compdef hostwarp\nif ((CURRENT == 2)); then\n    local -a subcommands=(\n");
    for (size_t c = 0; cli_commands[c]; c++) {
        const struct command *command = cli_commands[c];
        printf("        '%s:", command->name);
        put_quoted(command->summary);
        printf("'\n");
    }
    printf("    )\n    _describe command subcommands\n    return\nfi\n"
           "shift words\n((CURRENT--))\ncase $words[1] in\n");
    for (size_t c = 0; cli_commands[c]; c++)
        write_zsh_arguments(cli_commands[c]);
    printf("esac\n");
}

int main(int argc, char **argv)
{
    const char *kind = argc == 2 ? argv[1] : "";
    if (strcmp(kind, "man") == 0)
        write_manual();
    else if (strcmp(kind, "bash") == 0)
        write_bash();
    else if (strcmp(kind, "zsh") == 0)
        write_zsh();
    else
        return EXIT_USAGE;
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
