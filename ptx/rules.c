/* Holds an instruction's spelling to what ptxas accepts. */
#include "base/debug.h"
#include "ptx/body.h"

static const struct rule {
    const char *names, *condition, *why;
    uint8_t version, sm;
} rules[] = {
#define FORBID(names, condition, why) {names, condition, why, 0, 0},
#define NEEDS(names, condition, version, sm) {names, condition, NULL, version, sm},
#define TAKES(names, condition, count)
#include "ptx/rules.def"
#undef FORBID
#undef NEEDS
#undef TAKES
};

static const struct count_rule {
    const char *names, *condition;
    unsigned count;
} count_rules[] = {
#define FORBID(names, condition, why)
#define NEEDS(names, condition, version, sm)
#define TAKES(names, condition, count) {names, condition, count},
#include "ptx/rules.def"
#undef FORBID
#undef NEEDS
#undef TAKES
};

/* Instructions of which we have every form that exists from PTX 2.0 on and below sm_100. */
static const char complete[] =
    "abs|add|and|bfe|bfi|bfind|bra|brev|clz|cnot|copysign|cos|div|ex2|exit|fma|lg2|lop3|mad|mad24|"
    "max|min|mul|mul24|neg|not|or|popc|prmt|rcp|rem|ret|rsqrt|sad|selp|setp|shf|shl|shr|sin|slct|"
    "sqrt|sub|tanh|testp|xor";
/* Instructions that have no row at all. */
static const char absent[] = "clusterlaunchcontrol|istypep|multimem|tcgen05";

static bool lists(const char *names, struct span name)
{
    for (struct span rest = span_of(names); rest.length > 0;)
        if (span_equal(span_split(&rest, '|'), name))
            return true;
    return false;
}

static bool has_suffix(const char *spelling, struct span suffix)
{
    for (const char *dot = strchr(spelling, '.'); dot; dot = strchr(dot + 1, '.'))
        if (strncmp(dot + 1, suffix.text, suffix.length) == 0 &&
            (dot[1 + suffix.length] == '.' || !dot[1 + suffix.length]))
            return true;
    return false;
}

static bool meets(const char *spelling, const char *condition)
{
    for (struct span rest = span_of(condition); rest.length > 0;) {
        struct span group = span_split(&rest, ' ');
        bool is_negated = group.text[0] == '-';
        bool found = false;
        if (is_negated)
            span_split(&group, '-');
        while (group.length > 0 && !found)
            found = has_suffix(spelling, span_split(&group, '|'));
        if (found == is_negated)
            return false;
    }
    return true;
}

static void apply_rule(struct body *body, const struct rule *rule, const char *spelling)
{
    struct parser *p = body->p;
    const struct ptx_unit *unit = &p->module->units[p->unit];
    if (rule->why)
        ptx_object(p, body->start, "%s is not valid, since %s", spelling, rule->why);
    else if (unit->target < rule->sm)
        ptx_object(p, body->start, "%s needs at least .target sm_%u", spelling, rule->sm);
    else if (unit->version < rule->version)
        ptx_object(p, body->start, "%s needs at least .version %u.%u", spelling, rule->version / 10,
                   rule->version % 10);
}

/* A spelling without a row is something that we lack, or else no instruction at all. */
static void check_gap(struct body *body, const struct form *form, struct span name)
{
    const struct ptx_unit *unit = &body->p->module->units[body->p->unit];
    bool known = lists(absent, name);
    for (size_t i = 0; i < OP_COUNT; i++)
        known |= span_is(name, ptx_ops[i].spelling);
    if (!known || (lists(complete, name) && unit->version >= 20 && unit->target < 100))
        ptx_object(body->p, body->start, "%s is no instruction", form->spelling);
}

static void check_withdrawn(struct body *body, const struct form *form)
{
    const struct ptx_unit *unit = &body->p->module->units[body->p->unit];
    enum ptx_op op = form->rows->op;
    if ((op == OP_SHFL || op == OP_VOTE || op == OP_BALLOT) && unit->version >= 64 &&
        unit->target >= 70)
        ptx_object(body->p, body->start, "%s needs .sync from sm_70 on", form->spelling);
    if (op == OP_FMAD && unit->target >= 20 && unit->version >= 32 &&
        meets(form->spelling, "-rn|rz|rm|rp"))
        ptx_object(body->p, body->start, "%s needs a rounding modifier", form->spelling);
}

void ptx_vet_form(struct body *body, const struct form *form)
{
    struct span name = {form->spelling, strcspn(form->spelling, ".")};
    if (form->row_count == 0) {
        check_gap(body, form, name);
        return;
    }
    check_withdrawn(body, form);
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if ((!*rule->names || lists(rule->names, name)) && meets(form->spelling, rule->condition))
            apply_rule(body, rule, form->spelling);
}

void ptx_vet_count(struct body *body, const struct form *form, unsigned count)
{
    struct span name = {form->spelling, strcspn(form->spelling, ".")};
    for (const struct count_rule *rule = count_rules; rule < count_rules + COUNT_OF(count_rules);
         rule++)
        if (count != rule->count && lists(rule->names, name) &&
            meets(form->spelling, rule->condition))
            ptx_object(body->p, body->start, "%s takes %u operands", form->spelling, rule->count);
}
