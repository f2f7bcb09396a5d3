/* Spatial transformers: affine grids, and bilinear sampling at a grid's points. Coordinates run
 * from −1 at the centre of the first pixel to 1 at that of the last. Outside lie zeros. */
#include "libs/dnn/legacy/job.h"

/* The descriptor is the shape of the sampled output: N × C × H × W. */
DESCRIPTOR_LIFETIME(SpatialTransformer, struct tensor, 0)

EXPORTED enum dnn_status cudnnSetSpatialTransformerNdDescriptor(struct tensor *shape,
                                                                unsigned sampler, unsigned type,
                                                                int rank, const int *sizes)
{
    REQUIRE(shape && sizes && !sampler && element_size(type),
            "an argument is NULL or out of range");
    UNSUPPORTED_UNLESS(rank == 4, "only two spatial dimensions are supported");
    struct tensor given = {
        .type = type, .rank = rank, .size = {sizes[0], sizes[1], sizes[2], sizes[3]}};
    REQUIRE(tensor_is_sane(&given), "a size is out of range");
    *shape = given;
    return DNN_SUCCESS;
}

/* N × `rows` × `columns`, packed. It is unset if the shape is. */
static struct tensor matrices(const struct tensor *shape, int64_t rows, int64_t columns)
{
    if (!is_set(shape))
        return (struct tensor){0};
    return (struct tensor){
        NULL, shape->type, 3, {shape->size[0], rows, columns}, {rows * columns, columns, 1}, NULL};
}

static struct tensor grid_shape(const struct tensor *shape)
{
    return matrices(shape, shape ? shape->size[2] * shape->size[3] : 0, 2);
}

static struct tensor matrix_at(const struct tensor *tensor, int64_t index)
{
    struct tensor one = tensor_narrow(tensor, 0, index, 1);
    return tensor_with_rank(&one, 2);
}

struct grid_job {
    struct job job;
    int64_t height, width;
};

static double coordinate(int64_t index, int64_t size)
{
    return size > 1 ? 2 * (double)index / (double)(size - 1) - 1 : -1;
}

/* A grid is the matrix of the points (x, y, 1) times theta's transpose. */
static bool run_grid(const struct job *job)
{
    const struct grid_job *work = (const struct grid_job *)job;
    struct tensor shape = tensor_matrix(ELEMENT_DOUBLE, NULL, work->height * work->width, 3);
    TEMPORARY points = tensor_allocate(&shape, ELEMENT_DOUBLE, false);
    for (int64_t i = 0; points.data && i < shape.size[0]; i++) {
        const double point[] = {coordinate(i % work->width, work->width),
                                coordinate(i / work->width, work->height), 1};
        memcpy(points.data + i * sizeof point, point, sizeof point);
    }
    struct tensor across = tensor_swap_axes(&points, 0, 1);
    bool done = true;
    for (int64_t n = 0; done && n < job_tensor(job, 0)->size[0]; n++) {
        struct tensor theta = matrix_at(job_tensor(job, 0), n),
                      grid = matrix_at(job_tensor(job, 1), n);
        theta = tensor_swap_axes(&theta, 0, 1);
        done = job->operands[0].access == READS ? matrix_multiply(&grid, &points, &theta, false)
                                                : matrix_multiply(&theta, &across, &grid, false);
    }
    return done;
}

static enum dnn_status submit_grid(const char *name, const struct dnn_handle *handle,
                                   const struct tensor *shape, const void *theta, const void *grid,
                                   bool is_forward)
{
    REQUIRE(is_set(shape), "the descriptor is NULL or is not set");
    struct tensor theta_desc = matrices(shape, 2, 3), grid_desc = grid_shape(shape);
    struct grid_job work = {JOB(run_grid, OPERAND(theta, &theta_desc, is_forward ? READS : WRITES),
                                OPERAND(grid, &grid_desc, is_forward ? WRITES : READS)),
                            shape->size[2], shape->size[3]};
    work.job.op.name = name;
    TRY(job_bind(handle, &work.job));
    return job_submit(handle, &work.job, sizeof work);
}

EXPORTED enum dnn_status cudnnSpatialTfGridGeneratorForward(const struct dnn_handle *handle,
                                                            const struct tensor *shape,
                                                            const void *theta, void *grid)
{
    return submit_grid(__func__, handle, shape, theta, grid, true);
}

EXPORTED enum dnn_status cudnnSpatialTfGridGeneratorBackward(const struct dnn_handle *handle,
                                                             const struct tensor *shape,
                                                             const void *dgrid, void *dtheta)
{
    return submit_grid(__func__, handle, shape, dtheta, dgrid, false);
}

enum { X, DX, SAMPLES, GRID, DGRID, OPERAND_COUNT };

/* One image's operands, as packed doubles. Going backward, the samples are dy. */
static void sample_point(const struct tensor *image, int64_t point)
{
    const double *x = (const double *)image[X].data,
                 *grid = (const double *)image[GRID].data + 2 * point;
    double *dx = (double *)image[DX].data, *samples = (double *)image[SAMPLES].data + point;
    int64_t height = image[X].size[2], width = image[X].size[3];
    const double scales[] = {(double)(width - 1) / 2, (double)(height - 1) / 2};
    double across = (grid[0] + 1) * scales[0], down = (grid[1] + 1) * scales[1];
    for (int corner = 0; corner < 4; corner++) {
        double column = floor(across) + (corner & 1), row = floor(down) + (corner >> 1);
        if (!(column >= 0 && column < (double)width && row >= 0 && row < (double)height))
            continue;
        const double weights[] = {1 - fabs(across - column), 1 - fabs(down - row)};
        double pull = 0;
        for (int64_t c = 0; c < image[X].size[1]; c++) {
            int64_t at = (c * height + (int64_t)row) * width + (int64_t)column;
            double *sample = &samples[c * image[SAMPLES].stride[1]];
            if (dx) {
                dx[at] += *sample * weights[0] * weights[1];
                pull += *sample * x[at];
            } else {
                *sample += x[at] * weights[0] * weights[1];
            }
        }
        for (int axis = 0; dx && axis < 2; axis++)
            ((double *)image[DGRID].data)[2 * point + axis] +=
                (corner >> axis & 1 ? pull : -pull) * weights[!axis] * scales[axis];
    }
}

static bool sample_image(const void *data, size_t index)
{
    const struct job *job = data;
    struct tensor given[OPERAND_COUNT] = {0}, image[OPERAND_COUNT] = {0};
    bool done = true;
    for (int i = 0; done && i < OPERAND_COUNT; i++) {
        if (!job_tensor(job, i))
            continue;
        given[i] = tensor_narrow(job_tensor(job, i), 0, (int64_t)index, 1);
        image[i] = tensor_allocate(&given[i], ELEMENT_DOUBLE, false);
        done = job->operands[i].is_blended ? tensor_fill(&image[i], 0)
                                           : tensor_copy(&image[i], REPLACE, &given[i]);
    }
    for (int64_t point = 0; done && point < image[GRID].size[1]; point++)
        sample_point(image, point);
    for (int i = 0; i < OPERAND_COUNT; i++) {
        if (done && job->operands[i].is_blended)
            done = tensor_copy(&given[i], job->operands[i].blend, &image[i]);
        tensor_release(&image[i]);
    }
    return done;
}

static bool run_sampler(const struct job *job)
{
    return dnn_share(job_tensor(job, X)->size[0], sample_image, job);
}

static enum dnn_status submit_sampler(const struct dnn_handle *handle, const struct tensor *shape,
                                      struct job *job)
{
    TRY(job_bind(handle, job));
    const struct tensor *x = job_tensor(job, X), *samples = job_tensor(job, SAMPLES);
    REQUIRE(x->rank == 4 && tensor_same_shape(samples, shape) && x->size[0] == shape->size[0] &&
                x->size[1] == shape->size[1] && job_has_one_shape(job, X, DX) &&
                job_has_one_type(job, X, DGRID),
            "the shapes or the types do not match");
    return job_submit(handle, job, sizeof *job);
}

EXPORTED enum dnn_status cudnnSpatialTfSamplerForward(const struct dnn_handle *handle,
                                                      const struct tensor *shape, const void *alpha,
                                                      SOURCE(x), const void *grid, const void *beta,
                                                      TARGET(y))
{
    struct tensor points = grid_shape(shape);
    struct job job = JOB(run_sampler, IN(x), [SAMPLES] = OUT(y), OPERAND(grid, &points, READS));
    return submit_sampler(handle, shape, &job);
}

EXPORTED enum dnn_status
cudnnSpatialTfSamplerBackward(const struct dnn_handle *handle, const struct tensor *shape,
                              const void *alpha, SOURCE(x), const void *beta, TARGET(dx),
                              const void *grid_alpha, SOURCE(dy), const void *grid,
                              const void *grid_beta, void *dgrid)
{
    struct tensor points = grid_shape(shape);
    struct job job = JOB(run_sampler, IN(x), OUT(dx), IN(dy), OPERAND(grid, &points, READS),
                         BLENDED(dgrid, &points, grid_alpha, grid_beta));
    return submit_sampler(handle, shape, &job);
}
