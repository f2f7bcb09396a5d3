/* cudnnReduceTensor, which can also say where each extreme lies. */
#include "libs/dnn/legacy/job.h"

struct reducer {
    unsigned how, precision, spreads_nan, wants_indices, index_type;
};
DESCRIPTOR_LIFETIME(ReduceTensor, struct reducer, 0)

EXPORTED enum dnn_status cudnnSetReduceTensorDescriptor(struct reducer *reducer, unsigned how,
                                                        unsigned precision, unsigned spreads_nan,
                                                        unsigned wants_indices, unsigned index_type)
{
    REQUIRE(reducer && how < REDUCTION_COUNT && precision < ELEMENT_TYPE_COUNT &&
                spreads_nan <= 1 && wants_indices <= 1,
            "an argument is NULL or out of range");
    *reducer = (struct reducer){how, precision, spreads_nan, wants_indices, index_type};
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status
cudnnGetReduceTensorDescriptor(const struct reducer *reducer, unsigned *how, unsigned *precision,
                               unsigned *spreads_nan, unsigned *wants_indices, unsigned *index_type)
{
    REQUIRE(reducer, "the descriptor is NULL");
    GIVE(how, reducer->how);
    GIVE(precision, reducer->precision);
    GIVE(spreads_nan, reducer->spreads_nan);
    GIVE(wants_indices, reducer->wants_indices);
    GIVE(index_type, reducer->index_type);
    return DNN_SUCCESS;
}

static bool gives_indices(const struct reducer *reducer)
{
    return reducer->wants_indices && reducer->how >= REDUCE_MIN && reducer->how <= REDUCE_AMAX;
}

static enum dnn_status check(const struct reducer *reducer, const struct tensor *a,
                             const struct tensor *c)
{
    REQUIRE(reducer && is_set(a) && is_set(c), "a descriptor is NULL or is not set");
    REQUIRE(tensor_broadcasts_to(c, a), "the output's sizes must be 1 or those of the input");
    UNSUPPORTED_UNLESS(!gives_indices(reducer) || !reducer->index_type, "indices have 32 bits");
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnGetReductionWorkspaceSize(const struct dnn_handle *handle,
                                                        const struct reducer *reducer,
                                                        const struct tensor *a,
                                                        const struct tensor *c, size_t *size)
{
    TRY(check(reducer, a, c));
    return give_no_bytes(handle, size);
}

EXPORTED enum dnn_status cudnnGetReductionIndicesSize(const struct dnn_handle *handle,
                                                      const struct reducer *reducer,
                                                      const struct tensor *a,
                                                      const struct tensor *c, size_t *size)
{
    TRY(cudnnGetReductionWorkspaceSize(handle, reducer, a, c, size));
    *size = gives_indices(reducer) ? tensor_count(c) * sizeof(uint32_t) : 0;
    return DNN_SUCCESS;
}

struct reduction_job {
    struct job job;
    struct reducer reducer;
};

FORMULA(place_if_extreme, (k[0] != 0 ? fabs(A) : A) == B || (isnan(A) && isnan(B)) ? C : INFINITY)

/* An index counts through the reduced axes only. Of equal values the first is chosen. */
static bool find_places(const struct reducer *reducer, const struct tensor *a,
                        const struct tensor *indices)
{
    struct tensor shape = *a;
    for (int i = 0; i < a->rank; i++)
        shape.size[i] /= indices->size[i];
    TEMPORARY places = tensor_allocate(&shape, ELEMENT_DOUBLE, false);
    for (int64_t i = 0, count = places.data ? tensor_count(&places) : 0; i < count; i++)
        ((double *)places.data)[i] = (double)i;
    TEMPORARY extremes = tensor_like(indices, ELEMENT_DOUBLE);
    if (!reduce(reducer->how, reducer->spreads_nan, a, &extremes, REPLACE))
        return false;
    double is_absolute = reducer->how == REDUCE_AMAX;
    TEMPORARY first =
        tensor_folded(indices, FOLD_MIN, OF(place_if_extreme, &is_absolute, a, &extremes, &places));
    return tensor_copy(indices, REPLACE, &first);
}

static bool run(const struct job *job)
{
    const struct reducer *reducer = &((const struct reduction_job *)job)->reducer;
    return (!job_tensor(job, 2) || find_places(reducer, job_tensor(job, 0), job_tensor(job, 2))) &&
           reduce(reducer->how, reducer->spreads_nan, job_tensor(job, 0), job_tensor(job, 1),
                  job->operands[1].blend);
}

EXPORTED enum dnn_status cudnnReduceTensor(const struct dnn_handle *handle,
                                           const struct reducer *reducer, void *indices,
                                           size_t indices_size, SPACE(workspace), const void *alpha,
                                           SOURCE(a), const void *beta, TARGET(c))
{
    size_t needed = 0;
    TRY(cudnnGetReductionIndicesSize(handle, reducer, a_desc, c_desc, &needed));
    REQUIRE(!needed || (indices && indices_size >= needed), "there is no room for the indices");
    indices = needed ? indices : NULL;
    struct tensor indices_desc = *c_desc;
    indices_desc.type = ELEMENT_UINT32;
    tensor_pack(&indices_desc, false);
    struct reduction_job work = {JOB(run, IN(a), OUT(c), OPTIONAL(indices, &indices_desc, WRITES)),
                                 *reducer};
    TRY(job_bind(handle, &work.job));
    return job_submit(handle, &work.job, sizeof work);
}
