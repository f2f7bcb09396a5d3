#include "libs/dnn/legacy/job.h"

static bool run(const struct lib_op *op)
{
    const struct job *job = (const struct job *)op;
    /* The inputs are named first, since an output may lie in the same memory. */
    for (int i = 0; i < 2 * MOST_OPERANDS; i++) {
        const struct operand *operand = &job->operands[i % MOST_OPERANDS];
        bool is_due = (bool)(operand->access & WRITES) == (i >= MOST_OPERANDS);
        if (operand->data && is_due &&
            !tensor_may_access(op, operand->name, &operand->tensor, operand->access))
            return false;
    }
    return job->compute(job);
}

enum dnn_status job_bind(const struct dnn_handle *handle, struct job *job)
{
    REQUIRE_OR(DNN_BAD_PARAM_NULL_POINTER, handle, "the handle is NULL");
    for (struct operand *operand = job->operands; operand < job->operands + MOST_OPERANDS;
         operand++) {
        if (!operand->name || (operand->is_optional && !operand->data))
            continue;
        if (!operand->descriptor || !operand->data ||
            (operand->is_blended && !(operand->alpha && operand->beta))) {
            dnn_note_refusal(job->op.name, "a tensor, its descriptor or a scaling factor is NULL");
            return DNN_BAD_PARAM;
        }
        REQUIRE(is_set(operand->descriptor), "a tensor's descriptor is not set");
        operand->tensor = *operand->descriptor;
        operand->tensor.data = (char *)operand->data;
        operand->blend = REPLACE;
        if (operand->is_blended)
            operand->blend = (struct blend){read_factor(operand->alpha, &operand->tensor),
                                            read_factor(operand->beta, &operand->tensor)};
        if (operand->blend.beta != 0)
            operand->access = UPDATES;
    }
    return DNN_SUCCESS;
}

enum dnn_status job_submit(const struct dnn_handle *handle, struct job *job, size_t size)
{
    job->op.run = run;
    if (lib_op_choose_stream(&job->op, handle->stream))
        return lib_op_submit_copy(&job->op, size) ? DNN_SUCCESS : DNN_EXECUTION_FAILED_CUDART;
    if (job->op.release)
        job->op.release(&job->op);
    return DNN_EXECUTION_FAILED_CUDART;
}

bool job_has_one_shape(const struct job *job, int first, int last)
{
    for (int i = first + 1; i <= last; i++) {
        if (job_tensor(job, i) && !tensor_same_shape(job_tensor(job, i), job_tensor(job, first)))
            return false;
    }
    return true;
}

bool job_has_one_type(const struct job *job, int first, int last)
{
    for (int i = first + 1; i <= last; i++) {
        if (job_tensor(job, i) && job_tensor(job, i)->type != job_tensor(job, first)->type)
            return false;
    }
    return true;
}

enum dnn_status job_submit_alike(const struct dnn_handle *handle, struct job *job, size_t size)
{
    TRY(job_bind(handle, job));
    REQUIRE(job_has_one_shape(job, 0, MOST_OPERANDS - 1), "the tensors' shapes differ");
    REQUIRE(job_has_one_type(job, 0, MOST_OPERANDS - 1), "the tensors' types differ");
    return job_submit(handle, job, size);
}
