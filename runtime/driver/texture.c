/* Arrays, textures and surfaces, in the runtime's terms. */
#include "emu/texture/object.h"
#include "runtime/driver/api.h"

#include <string.h>

/* ---- Formats ---- */

static const struct plain_format {
    CUarray_format format;
    enum cudaChannelFormatKind kind;
    int bits;
} plain_formats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, cudaChannelFormatKindUnsigned, 8},
    {CU_AD_FORMAT_UNSIGNED_INT16, cudaChannelFormatKindUnsigned, 16},
    {CU_AD_FORMAT_UNSIGNED_INT32, cudaChannelFormatKindUnsigned, 32},
    {CU_AD_FORMAT_SIGNED_INT8, cudaChannelFormatKindSigned, 8},
    {CU_AD_FORMAT_SIGNED_INT16, cudaChannelFormatKindSigned, 16},
    {CU_AD_FORMAT_SIGNED_INT32, cudaChannelFormatKindSigned, 32},
    {CU_AD_FORMAT_HALF, cudaChannelFormatKindFloat, 16},
    {CU_AD_FORMAT_FLOAT, cudaChannelFormatKindFloat, 32},
};

/* Both APIs list the normalized formats in one order: threes of 8 bits and of 16 bits in turn. */
static const int normalized_offset =
    CU_AD_FORMAT_UNORM_INT8X1 - cudaChannelFormatKindUnsignedNormalized8X1;

static enum status import_format(CUarray_format format, unsigned channels,
                                 struct cudaChannelFormatDesc *desc)
{
    struct plain_format found = {0};
    for (size_t i = 0; i < COUNT_OF(plain_formats); i++)
        if (plain_formats[i].format == format)
            found = plain_formats[i];
    if (format >= CU_AD_FORMAT_UNORM_INT8X1 && format <= CU_AD_FORMAT_SNORM_INT16X4)
        found = (struct plain_format){format, format - normalized_offset,
                                      (format - CU_AD_FORMAT_UNORM_INT8X1) / 3 % 2 ? 16 : 8};
    if (format == CU_AD_FORMAT_UNORM_INT_101010_2 ||
        (format >= CU_AD_FORMAT_BC1_UNORM && format < CU_AD_FORMAT_UNORM_INT8X1))
        return report(ST_NOT_SUPPORTED, "packed, compressed and planar formats are not supported");
    if (!found.bits || (channels != 1 && channels != 2 && channels != 4))
        return refuse(ST_INVALID_VALUE, "there is no format %#x of %u channels", format, channels);
    int second = channels > 1 ? found.bits : 0, rest = channels > 2 ? found.bits : 0;
    *desc = (struct cudaChannelFormatDesc){found.bits, second, rest, rest, found.kind};
    return ST_OK;
}

static void export_format(const struct cudaChannelFormatDesc *desc, CUarray_format *format,
                          unsigned *channels)
{
    *channels = desc->w ? 4 : desc->y ? 2 : 1;
    *format = desc->f + normalized_offset;
    for (size_t i = 0; i < COUNT_OF(plain_formats); i++)
        if (plain_formats[i].kind == desc->f && plain_formats[i].bits == desc->x)
            *format = plain_formats[i].format;
}

enum status impl_cuDeviceGetTexture1DLinearMaxWidth(struct call *call, size_t *width,
                                                    CUarray_format format, unsigned channels,
                                                    int device)
{
    struct cudaChannelFormatDesc desc;
    TRY(import_format(format, channels, &desc));
    return impl_cudaDeviceGetTexture1DLinearMaxWidth(call, width, &desc, device);
}

/* ---- Arrays ---- */

static enum status import_shape(const CUDA_ARRAY3D_DESCRIPTOR *shape,
                                struct cudaChannelFormatDesc *desc, struct cudaExtent *extent)
{
    REQUIRE(shape && shape->Width);
    *extent = (struct cudaExtent){shape->Width, shape->Height, shape->Depth};
    return import_format(shape->Format, shape->NumChannels, desc);
}

enum status impl_cuArray3DCreate_v2(struct call *call, cudaArray_t *array,
                                    const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    struct cudaChannelFormatDesc desc;
    struct cudaExtent extent;
    TRY(import_shape(shape, &desc, &extent));
    return impl_cudaMalloc3DArray(call, array, &desc, extent, shape->Flags);
}

enum status impl_cuArrayCreate_v2(struct call *call, cudaArray_t *array,
                                  const CUDA_ARRAY_DESCRIPTOR *flat)
{
    REQUIRE(flat);
    CUDA_ARRAY3D_DESCRIPTOR shape = {flat->Width,  flat->Height,      0,
                                     flat->Format, flat->NumChannels, 0};
    return impl_cuArray3DCreate_v2(call, array, &shape);
}

enum status impl_cuMipmappedArrayCreate(struct call *call, cudaMipmappedArray_t *mipmap,
                                        const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels)
{
    struct cudaChannelFormatDesc desc;
    struct cudaExtent extent;
    TRY(import_shape(shape, &desc, &extent));
    return impl_cudaMallocMipmappedArray(call, mipmap, &desc, extent, levels, shape->Flags);
}

enum status impl_cuArray3DGetDescriptor_v2(struct call *call, CUDA_ARRAY3D_DESCRIPTOR *shape,
                                           cudaArray_t array)
{
    REQUIRE(shape);
    struct cudaChannelFormatDesc desc;
    struct cudaExtent extent;
    TRY(impl_cudaArrayGetInfo(call, &desc, &extent, &shape->Flags, array));
    shape->Width = extent.width;
    shape->Height = extent.height;
    shape->Depth = extent.depth;
    export_format(&desc, &shape->Format, &shape->NumChannels);
    return ST_OK;
}

enum status impl_cuArrayGetDescriptor_v2(struct call *call, CUDA_ARRAY_DESCRIPTOR *flat,
                                         cudaArray_t array)
{
    REQUIRE(flat);
    CUDA_ARRAY3D_DESCRIPTOR shape;
    TRY(impl_cuArray3DGetDescriptor_v2(call, &shape, array));
    *flat = (CUDA_ARRAY_DESCRIPTOR){shape.Width, shape.Height, shape.Format, shape.NumChannels};
    return ST_OK;
}

enum status impl_cuArrayDestroy(struct call *call, cudaArray_t array)
{
    return array ? impl_cudaFreeArray(call, array) : refuse(ST_INVALID_HANDLE, "the array is NULL");
}

/* ---- Objects ---- */

/* `texels` gets the resource's format. */
static enum status import_resource(const CUDA_RESOURCE_DESC *given,
                                   struct cudaResourceDesc *resource,
                                   struct cudaChannelFormatDesc *texels)
{
    REQUIRE(given);
    *resource = (struct cudaResourceDesc){.resType = given->resType, .flags = given->flags};
    struct emu_array *array = NULL;
    struct emu_image *image = NULL;
    switch (given->resType) {
    case cudaResourceTypeArray:
        resource->res.array.array = given->res.array.hArray;
        TRY(emu_array_find(resource->res.array.array, &array));
        *texels = array->image->desc;
        return ST_OK;
    case cudaResourceTypeMipmappedArray:
        resource->res.mipmap.mipmap = given->res.mipmap.hMipmappedArray;
        TRY(emu_mipmap_find(resource->res.mipmap.mipmap, &image));
        *texels = image->desc;
        return ST_OK;
    case cudaResourceTypeLinear:
    case cudaResourceTypePitch2D: /* A linear one is laid out like the start of this. */
        TRY(import_format(given->res.pitch2D.format, given->res.pitch2D.numChannels, texels));
        resource->res.pitch2D.devPtr = given->res.pitch2D.devPtr;
        resource->res.pitch2D.desc = *texels;
        resource->res.pitch2D.width = given->res.pitch2D.width;
        resource->res.pitch2D.height = given->res.pitch2D.height;
        resource->res.pitch2D.pitchInBytes = given->res.pitch2D.pitchInBytes;
        return ST_OK;
    default:
        return refuse(ST_INVALID_VALUE, "there is no type of resource %d", given->resType);
    }
}

static enum status export_resource(const struct cudaResourceDesc *resource,
                                   CUDA_RESOURCE_DESC *given)
{
    REQUIRE(given);
    *given = (CUDA_RESOURCE_DESC){.resType = resource->resType};
    given->res.pitch2D.devPtr = resource->res.pitch2D.devPtr; /* or the array */
    if (resource->resType < cudaResourceTypeLinear)
        return ST_OK;
    export_format(&resource->res.pitch2D.desc, &given->res.pitch2D.format,
                  &given->res.pitch2D.numChannels);
    given->res.pitch2D.width = resource->res.pitch2D.width;
    given->res.pitch2D.height = resource->res.pitch2D.height;
    given->res.pitch2D.pitchInBytes = resource->res.pitch2D.pitchInBytes;
    return ST_OK;
}

/* Integers of 8 and 16 bits are read as fractions unless the flags say otherwise. The runtime
 * refuses to be asked for that with any other format. */
static bool can_normalize(const struct cudaChannelFormatDesc *texels,
                          const struct cudaResourceViewDesc *view)
{
    struct emu_format format;
    return emu_format_of(texels, &format) == ST_OK &&
           (!view || emu_format_of_view(view->format, &format) == ST_OK) &&
           format.kind != JIT_TEXEL_FLOAT && format.channel_bytes < 4;
}

enum status impl_cuTexObjectCreate(struct call *call, cudaTextureObject_t *object,
                                   const CUDA_RESOURCE_DESC *given,
                                   const CUDA_TEXTURE_DESC *sampler,
                                   const struct cudaResourceViewDesc *view)
{
    REQUIRE(sampler);
    struct cudaResourceDesc resource;
    struct cudaChannelFormatDesc texels;
    TRY(import_resource(given, &resource, &texels));
    bool normalize = !(sampler->flags & CU_TRSF_READ_AS_INTEGER) && can_normalize(&texels, view);
    struct cudaTextureDesc desc = {
        .filterMode = sampler->filterMode,
        .readMode = normalize ? cudaReadModeNormalizedFloat : cudaReadModeElementType,
        .sRGB = !!(sampler->flags & CU_TRSF_SRGB),
        .normalizedCoords = !!(sampler->flags & CU_TRSF_NORMALIZED_COORDINATES),
        .maxAnisotropy = sampler->maxAnisotropy,
        .mipmapFilterMode = sampler->mipmapFilterMode,
        .mipmapLevelBias = sampler->mipmapLevelBias,
        .minMipmapLevelClamp = sampler->minMipmapLevelClamp,
        .maxMipmapLevelClamp = sampler->maxMipmapLevelClamp,
        .disableTrilinearOptimization = !!(sampler->flags & CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
        .seamlessCubemap = !!(sampler->flags & CU_TRSF_SEAMLESS_CUBEMAP),
    };
    memcpy(desc.addressMode, sampler->addressMode, sizeof desc.addressMode);
    memcpy(desc.borderColor, sampler->borderColor, sizeof desc.borderColor);
    REQUIRE(object);
    struct emu_texture_source source = {
        .has_view = view,
        .normalizes_in_vain = !normalize && !(sampler->flags & CU_TRSF_READ_AS_INTEGER),
        .resource = resource,
        .sampler = desc,
    };
    if (view)
        memcpy(&source.view, view, offsetof(struct cudaResourceViewDesc, reserved));
    return emu_texture_create(call->context, &source, object);
}

enum status impl_cuTexObjectGetTextureDesc(struct call *call, CUDA_TEXTURE_DESC *sampler,
                                           cudaTextureObject_t object)
{
    REQUIRE(sampler);
    const struct emu_texture_source *source = NULL;
    TRY(emu_texture_find(object, false, &source));
    struct cudaTextureDesc desc;
    TRY(impl_cudaGetTextureObjectTextureDesc(call, &desc, object));
    bool as_stored = desc.readMode == cudaReadModeElementType && !source->normalizes_in_vain;
    *sampler = (CUDA_TEXTURE_DESC){
        .filterMode = desc.filterMode,
        .flags = (as_stored ? CU_TRSF_READ_AS_INTEGER : 0) | (desc.sRGB ? CU_TRSF_SRGB : 0) |
                 (desc.normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
                 (desc.disableTrilinearOptimization ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0) |
                 (desc.seamlessCubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0),
        .maxAnisotropy = desc.maxAnisotropy,
        .mipmapFilterMode = desc.mipmapFilterMode,
        .mipmapLevelBias = desc.mipmapLevelBias,
        .minMipmapLevelClamp = desc.minMipmapLevelClamp,
        .maxMipmapLevelClamp = desc.maxMipmapLevelClamp,
    };
    memcpy(sampler->addressMode, desc.addressMode, sizeof desc.addressMode);
    memcpy(sampler->borderColor, desc.borderColor, sizeof desc.borderColor);
    return ST_OK;
}

enum status impl_cuTexObjectGetResourceDesc(struct call *call, CUDA_RESOURCE_DESC *given,
                                            cudaTextureObject_t object)
{
    struct cudaResourceDesc resource;
    TRY(impl_cudaGetTextureObjectResourceDesc(call, &resource, object));
    return export_resource(&resource, given);
}

enum status impl_cuSurfObjectCreate(struct call *call, cudaSurfaceObject_t *object,
                                    const CUDA_RESOURCE_DESC *given)
{
    struct cudaResourceDesc resource;
    struct cudaChannelFormatDesc texels;
    TRY(import_resource(given, &resource, &texels));
    return impl_cudaCreateSurfaceObject(call, object, &resource);
}

enum status impl_cuSurfObjectGetResourceDesc(struct call *call, CUDA_RESOURCE_DESC *given,
                                             cudaSurfaceObject_t object)
{
    struct cudaResourceDesc resource;
    TRY(impl_cudaGetSurfaceObjectResourceDesc(call, &resource, object));
    return export_resource(&resource, given);
}
