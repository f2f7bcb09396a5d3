/* The host's calls that look only at a pattern: orders, permutations and symmetry. */
#include "libs/solver/sparse/rows.h"

#include <string.h>

/* The pattern of A plus its transpose. */
static struct compressed graph_of(struct sparse_call *call, const struct entries *list)
{
    struct entries both = entries_make(call->scratch, list->rows, list->rows, 2 * list->count);
    for (const struct entry *entry = list->items; entry < list->items + list->count; entry++) {
        entries_add(&both, entry->row, entry->column, 1);
        entries_add(&both, entry->column, entry->row, 1);
    }
    return entries_compress(call->scratch, &both, R_64F);
}

static void tell_symmetry(struct sparse_call *call)
{
    DEMAND(call, call->result);
    sparse_use(call, "the ends of the rows", call->a.ends, call->a.rows, sizeof(int), READS);
    struct entries list = sparse_read(call, &call->a);
    struct compressed a = entries_compress(call->scratch, &list, R_64F);
    *call->result = graph_of(call, &list).starts[a.columns] == a.starts[a.columns];
}

static void order_by_minimum_degree(struct sparse_call *call)
{
    const struct cxsparse *library = sparse_library(call);
    struct entries list = sparse_read(call, &call->a);
    struct compressed a = entries_compress(call->scratch, &list, R_64F);
    sparse_use(call, "p", call->p, a.rows, sizeof(int), WRITES);
    int *order = library->amd(CX_FOR_CHOLESKY, &a);
    if (!order)
        scratch_abandon(call->scratch);
    memcpy(call->p, order, a.rows * sizeof *order);
    library->free(order);
}

/* Minimum degree stands in for nested dissection, so METIS's options can only be its defaults. */
static void order_as_metis(struct sparse_call *call)
{
    enum { OPTION_COUNT = 40, DEFAULT = -1 };
    for (int i = 0; call->options && i < OPTION_COUNT; i++) {
        if (call->options[i] != DEFAULT) {
            *call->status =
                stand_in_report(SOLVER_NOT_SUPPORTED,
                                "%s: METIS's options are not supported; pass NULL", call->op.name);
            return;
        }
    }
    order_by_minimum_degree(call);
}

/* ---- Reverse Cuthill-McKee ---- */

static int by_degree(const void *first, const void *second, void *graph)
{
    const int *starts = ((const struct compressed *)graph)->starts;
    int a = *(const int *)first, b = *(const int *)second;
    return (starts[a + 1] - starts[a]) - (starts[b + 1] - starts[b]) ?: a - b;
}

/* Lists a component breadth first, the neighbours of low degree first, and returns its size. */
static int walk(struct compressed *graph, int root, int round, int *rounds, int *queue)
{
    int count = 1;
    queue[0] = root;
    rounds[root] = round;
    for (int next = 0; next < count; next++) {
        int first = count;
        for (int at = graph->starts[queue[next]]; at < graph->starts[queue[next] + 1]; at++) {
            if (rounds[graph->indices[at]] != round) {
                rounds[graph->indices[at]] = round;
                queue[count++] = graph->indices[at];
            }
        }
        qsort_r(queue + first, count - first, sizeof *queue, by_degree, graph);
    }
    return count;
}

static void order_by_bandwidth(struct sparse_call *call)
{
    /* Each walk starts where the one before ended, which is far from the centre. */
    enum { WALKS = 3 };
    struct entries list = sparse_read(call, &call->a);
    struct compressed graph = graph_of(call, &list);
    int n = graph.rows, *rounds = ARENA_NEW(call->scratch, int, n);
    int *order = ARENA_NEW(call->scratch, int, n);
    for (int node = 0, done = 0; node < n; node++) {
        if (rounds[node])
            continue;
        int count = 0;
        for (int round = 1; round <= WALKS; round++)
            count =
                walk(&graph, count ? order[done + count - 1] : node, round, rounds, order + done);
        done += count;
    }
    sparse_use(call, "p", call->p, n, sizeof(int), WRITES);
    for (int i = 0; i < n; i++)
        call->p[i] = order[n - 1 - i];
}

/* ---- Permutations ---- */

static void order_for_full_diagonal(struct sparse_call *call)
{
    const struct cxsparse *library = sparse_library(call);
    struct entries list = sparse_read(call, &call->a);
    struct compressed a = entries_compress(call->scratch, &list, sparse_working_type(call));
    sparse_use(call, "P", call->p, a.rows, sizeof(int), WRITES);
    DEMAND(call, call->result);
    /* The column of each row comes first, and then the row of each column. */
    int *matches = library->maxtrans(&a, 0);
    if (!matches)
        scratch_abandon(call->scratch);
    *call->result = 0;
    for (int j = 0, spare = 0; j < a.columns; j++) {
        int row = matches[a.rows + j];
        *call->result += row >= 0;
        while (row < 0 && matches[spare] >= 0)
            spare++;
        call->p[j] = row >= 0 ? row : spare++;
    }
    library->free(matches);
}

static void tell_size(struct sparse_call *call)
{
    DEMAND(call, call->work_size && call->a.rows > 0 && call->a.columns > 0 && call->a.count > 0);
    *call->work_size = WORKSPACE_SIZE;
}

/* The map's elements travel as the values. */
static void permute(struct sparse_call *call)
{
    call->type = R_32I;
    struct entries list = sparse_read(call, &call->a);
    const int *rows = sparse_read_order(call, "p", call->p, list.rows);
    entries_permute(call->scratch, &list, rows,
                    sparse_read_order(call, "q", call->q, list.columns));
    sparse_write(call, &call->a, &list);
}

/* clang-format off */
FUNCTION(UNTYPED, ON_HOST, csrissym, tell_symmetry, SQUARE, INT(a.count), WORD(a.descriptor), WORD(a.starts),
         WORD(a.ends), WORD(a.indices), WORD(result))
FUNCTION(UNTYPED, ON_HOST, csrsymrcm, order_by_bandwidth, SQUARE, PATTERN, WORD(p))
FUNCTION(UNTYPED, ON_HOST, csrsymamd, order_by_minimum_degree, SQUARE, PATTERN, WORD(p))
FUNCTION(UNTYPED, ON_HOST, csrsymmdq, order_by_minimum_degree, SQUARE, PATTERN, WORD(p))
FUNCTION(UNTYPED, ON_HOST, csrmetisnd, order_as_metis, SQUARE, PATTERN, WORD(options), WORD(p))
FUNCTION(TYPED, ON_HOST, csrzfd, order_for_full_diagonal, SQUARE, MATRIX, WORD(p), WORD(result))
FUNCTION(UNTYPED, ON_HOST, csrperm_bufferSize, tell_size, RECTANGLE, PATTERN, WORD(p), WORD(q), WORD(work_size))
FUNCTION(UNTYPED, ON_HOST, csrperm, permute, RECTANGLE, PATTERN, WORD(p), WORD(q), WORD(a.values))
/* clang-format on */
