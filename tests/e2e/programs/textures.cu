// Textures and surfaces against the formulas of the CUDA programming guide and the PTX ISA.
#include "api/gate.cuh"
#include "api/texture.cuh"
#include "expect.cuh"

using Texture = cudaTextureObject_t;
using Surface = cudaSurfaceObject_t;

template <class F, class T>
__global__ void apply(F f, int count, T *out) {
    if (thread_id() < count) out[thread_id()] = f(thread_id());
}

template <class T, class F>
std::vector<T> each(int count, F f) {
    T *out = device_zeros<T>(count);
    apply<<<(count + 63) / 64, 64>>>(f, count, out);
    return to_host(out, count);
}

Texture texture_of(cudaResourceDesc resource, cudaTextureDesc desc,
                   cudaResourceViewDesc *view = nullptr) {
    Texture texture;
    CHECK(cudaCreateTextureObject(&texture, &resource, &desc, view));
    return texture;
}

Surface surface_of(cudaResourceDesc resource) {
    Surface surface;
    CHECK(cudaCreateSurfaceObject(&surface, &resource));
    return surface;
}

// Copies a whole array to or from `texels`.
template <class T>
void transfer(cudaArray_t array, std::vector<T> &texels, cudaMemcpyKind kind) {
    cudaMemcpy3DParms copy = {};
    cudaExtent &size = copy.extent;
    CHECK(cudaArrayGetInfo(nullptr, &size, nullptr, array));
    size.height += !size.height, size.depth += !size.depth;
    texels.resize(size.width * size.height * size.depth, texels.empty() ? T() : texels[0]);
    cudaPitchedPtr memory = {texels.data(), size.width * sizeof(T), size.width, size.height};
    if (kind == cudaMemcpyHostToDevice)
        copy.dstArray = array, copy.srcPtr = memory;
    else
        copy.srcArray = array, copy.dstPtr = memory;
    copy.kind = kind;
    CHECK(cudaMemcpy3D(&copy));
}

template <class T>
std::vector<T> contents(cudaResourceDesc resource) {
    std::vector<T> texels;
    transfer(resource.res.array.array, texels, cudaMemcpyDeviceToHost);
    return texels;
}

// If there are too few texels, the first repeats.
template <class T>
cudaResourceDesc array_of(Format format, cudaExtent extent, std::vector<T> texels,
                          unsigned flags = 0) {
    cudaResourceDesc resource = make_array(format, extent, flags);
    transfer(resource.res.array.array, texels, cudaMemcpyHostToDevice);
    return resource;
}

// Multiples of a quarter of a texel, for which every weight is exact.
__host__ __device__ float place(int n, int axis) {
    return (int)(mix(3 * n + axis) % 96) * 0.25f - 10;
}

int address(int index, int size, int mode) {
    int folded = (index % (2 * size) + 2 * size) % (2 * size);
    if (mode == cudaAddressModeWrap) return folded % size;
    if (mode == cudaAddressModeMirror) return folded < size ? folded : 2 * size - 1 - folded;
    if (mode == cudaAddressModeClamp) return std::clamp(index, 0, size - 1);
    return index >= 0 && index < size ? index : -1;
}

void filtering() {
    std::vector<float> texels = random_values<float>(64, 1000);
    cudaResourceDesc volume = array_of(one_float, {4, 4, 4}, texels),
                     layers = array_of(one_float, {4, 4, 4}, texels, cudaArrayLayered);
    for (int i = 0; i < 16; i++) {
        int mode = i % 4;
        bool linear = i & 4, layered = i & 8;
        cudaTextureDesc desc = sampler(one_float, mode, linear, true);
        desc.borderColor[0] = 77;
        Texture t = texture_of(layered ? layers : volume, desc);
        auto got = each<float>(200, [=] __device__(int n) {
            float x = place(n, 0) / 4, y = place(n, 1) / 4;
            return layered ? tex2DLayered<float>(t, x, y, n % 4)
                           : tex3D<float>(t, x, y, place(n, 2) / 4);
        });
        for (int n = 0; n < 200; n++) {
            float sum = 0;
            for (int corner = 0; corner < (!linear ? 1 : layered ? 4 : 8); corner++) {
                int at[3] = {0, 0, n % 4};
                float weight = 1;
                for (int axis = 0; axis < (layered ? 2 : 3); axis++) {
                    float x = place(n, axis) - (linear ? 0.5f : 0), fraction = x - floorf(x);
                    bool far = corner >> axis & 1;
                    at[axis] = address((int)floorf(x) + far, 4, mode);
                    if (linear) weight *= far ? fraction : 1 - fraction;
                }
                sum += weight *
                       ((at[0] | at[1] | at[2]) < 0 ? 77 : texels[at[0] + 4 * at[1] + 16 * at[2]]);
            }
            EXPECT(got[n], sum);
        }
    }
    // A weight has 8 fractional bits. Lanes may name different textures.
    cudaTextureDesc desc = sampler(one_float, 1, true, false);
    Texture up = texture_of(array_of<float>(one_float, {2}, {0, 256}), desc),
            down = texture_of(array_of<float>(one_float, {2}, {256, 0}), desc);
    auto got = each<float>(1000, [=] __device__(int n) {
        return tex1D<float>(n % 3 ? up : down, 0.5f + n / 1000.0f);
    });
    for (int n = 0; n < 1000; n++) {
        EXPECT(got[n], floorf(got[n]));
        EXPECT_NEAR(got[n], n % 3 ? 0.256 * n : 256 - 0.256 * n, 1);
    }
}

void formats() {
    std::vector<uchar4> ramp;
    for (int n = 0; n < 256; n++) ramp.push_back(make_uchar4(n, 255 - n, 7, n));
    Format unorm = {"", 8, 4, Unsigned, true}, snorm = {"", 8, 4, Signed, true},
           srgb = {"", 8, 4, Unsigned, true, true};
    auto read = [](Format format, auto texels) {
        return texture_of(array_of(format, {texels.size()}, texels),
                          sampler(format, 1, false, false));
    };
    Texture plain = read(unorm, ramp), with_sign = read(snorm, ramp), curved = read(srgb, ramp);
    auto got = each<float4>(768, [=] __device__(int n) {
        return tex1D<float4>(n < 256 ? plain : n < 512 ? with_sign : curved, n % 256);
    });
    for (int n = 0; n < 256; n++) {
        double c = n / 255.0, light = c <= 0.04045 ? c / 12.92 : pow((c + 0.055) / 1.055, 2.4);
        EXPECT(got[n].y, (255 - n) / 255.0f);
        EXPECT(got[256 + n].x, std::max((signed char)n / 127.0f, -1.0f));
        EXPECT_NEAR(got[512 + n].x, light, light / 128 + 1e-4);
        EXPECT(got[512 + n].w, n / 255.0f);
    }
    Texture halves =
        read({"", 16, 1, Float}, std::vector<uint16_t>{0x3c00, 0xc500, 0x0001, 0x7bff});
    auto wide = each<float>(4, [=] __device__(int n) { return tex1D<float>(halves, n); });
    EXPECT(wide[0], 1), EXPECT(wide[1], -5), EXPECT(wide[2], 0x1p-24), EXPECT(wide[3], 65504);
    auto narrow = each<uint16_t>(4, [=] __device__(int n) {
        uint16_t bits, rest[3];
        asm("tex.1d.v4.f16.f32 {%0,%1,%2,%3},[%4,{%5}];"
            : "=h"(bits), "=h"(rest[0]), "=h"(rest[1]), "=h"(rest[2])
            : "l"(halves), "f"(n + 0.5f));
        return bits;
    });
    EXPECT(narrow[1], 0xc500), EXPECT(narrow[2], 1), EXPECT(narrow[3], 0x7bff);
    cudaResourceViewDesc view = {cudaResViewFormatSignedShort2, 1};
    Texture viewed =
        texture_of(array_of<uint32_t>({"", 8, 4, Unsigned}, {1}, {0xfffe0003}), {}, &view);
    short2 pair = each<short2>(1, [=] __device__(int) { return tex1D<short2>(viewed, 0); })[0];
    EXPECT(pair.x, 3), EXPECT(pair.y, -2);
}

void gather_and_offsets() {
    std::vector<int2> texels;
    for (int n = 0; n < 16; n++) texels.push_back({n, 100 + n});
    Format pairs = {"", 32, 2, Signed};
    Texture t = texture_of(array_of(pairs, {4, 4}, texels, cudaArrayTextureGather),
                           sampler(pairs, 1, false, false));
    auto got = each<int4>(2, [=] __device__(int n) {
        int4 r = tex2Dgather<int4>(t, 2, 1, 1);
        if (n)
            asm("tex.2d.v4.s32.f32 {%0,%1,%2,%3},[%4,{0f3fc00000,0f3fc00000}],{-1,2};"
                : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
                : "l"(t));
        return r;
    });
    EXPECT(got[0].x, 105), EXPECT(got[0].y, 106), EXPECT(got[0].z, 102), EXPECT(got[0].w, 101);
    EXPECT(got[1].x, 12), EXPECT(got[1].y, 112);
}

__host__ __device__ float direction(int n, int axis) {
    return (int)(mix(3 * n + axis) % 2001) / 1000.0f - 0.99971f + axis * 0.00013f;
}

void cubemaps() {
    std::vector<float> texels = random_values<float>(2 * 6 * 16, 1000);
    cudaTextureDesc desc = sampler(one_float, 1, false, true);
    Texture t = texture_of(
        array_of(one_float, {4, 4, 12}, texels, cudaArrayCubemap | cudaArrayLayered), desc);
    auto got = each<float>(300, [=] __device__(int n) {
        return texCubemapLayered<float>(t, direction(n, 0), direction(n, 1), direction(n, 2),
                                        n % 2);
    });
    for (int n = 0; n < 300; n++) {
        float x = direction(n, 0), y = direction(n, 1), z = direction(n, 2),
              m = std::max({fabsf(x), fabsf(y), fabsf(z)});
        const float table[6][3] = {{x, -z, -y}, {-x, z, -y}, {y, x, z},
                                   {-y, x, -z}, {z, x, -y},  {-z, -x, -y}};
        for (int face = 0; face < 6; face++)
            if (table[face][0] == m)
                EXPECT(got[n],
                       texels[(n % 2 * 6 + face) * 16 + int(table[face][2] / m * 2 + 2) * 4 +
                              int(table[face][1] / m * 2 + 2)]);
    }
    // On the edge between +x and +z, only a seamless cubemap mixes the two faces.
    for (int n = 0; n < 96; n++) texels[n] = n / 16 * 10;
    cudaResourceDesc cube = array_of(one_float, {4, 4, 6}, texels, cudaArrayCubemap);
    for (desc.filterMode = cudaFilterModeLinear; desc.seamlessCubemap < 2; desc.seamlessCubemap++) {
        Texture faces = texture_of(cube, desc);
        EXPECT(each<float>(1, [=] __device__(
                                  int) { return texCubemap<float>(faces, 0.99999f, 0.1f, 1); })[0],
               desc.seamlessCubemap ? 20 : 40);
    }
}

// The levels, in 256ths, are an H200's. In all but the last two samples a gradient leaves the face.
void cube_gradients() {
    struct {
        float3 at, dx, dy;
        int level;
    } samples[] = {
        {{0.548822f, 0.943172f, 0.998654f}, {-0.037304f, -0.068337f, 0.096849f}, {0.047030f, 0.022408f, -0.120662f}, 634},
        {{0.674951f, -0.695539f, -0.435660f}, {0.082502f, 0.072115f, -0.103941f}, {-0.109619f, 0.116045f, 0.124625f}, 747},
        {{0.865832f, 0.105975f, -0.625449f}, {-0.185090f, 0.169908f, -0.235827f}, {-0.175821f, -0.164241f, -0.198576f}, 1063},
        {{-0.911646f, -0.091201f, 0.863740f}, {-0.117688f, -0.118878f, -0.064576f}, {0.060468f, 0.014342f, 0.081424f}, 698},
        {{-0.536226f, -0.541457f, 0.206443f}, {-0.000754f, 0.052162f, -0.049504f}, {-0.018201f, 0.015345f, 0.053149f}, 524},
        {{0.623891f, 0.506075f, 0.504023f}, {0.011769f, 0.015114f, 0.018043f}, {0.023856f, -0.008122f, 0.013911f}, 137},
        {{0.530218f, 0.878513f, -0.196311f}, {0.028951f, -0.096062f, -0.139438f}, {-0.170327f, 0.082788f, -0.187001f}, 822},
    };
    cudaResourceDesc mipmap = make_mipmap(one_float, {64, 64, 6}, 6, cudaArrayCubemap);
    for (int level = 0; level < 6; level++) {
        cudaArray_t array;
        std::vector<float> number = {(float)level};
        CHECK(cudaGetMipmappedArrayLevel(&array, mipmap.res.mipmap.mipmap, level));
        transfer(array, number, cudaMemcpyHostToDevice);
    }
    cudaTextureDesc desc = sampler(one_float, 1, true, true);
    desc.mipmapFilterMode = cudaFilterModeLinear, desc.disableTrilinearOptimization = 1;
    Texture cube = texture_of(mipmap, desc);
    for (auto s : samples) {
        float4 dx = {s.dx.x, s.dx.y, s.dx.z}, dy = {s.dy.x, s.dy.y, s.dy.z};
        float3 at = s.at;
        auto got = each<float>(1, [=] __device__(int) { return texCubemapGrad<float>(cube, at.x, at.y, at.z, dx, dy); });
        EXPECT_NEAR(got[0] * 256, s.level, 2.5);
    }
}

void mipmaps() {
    cudaResourceDesc mipmap = make_mipmap(one_float, {32, 16}, 6);
    for (int level = 0; level < 6; level++) {
        cudaArray_t array;
        cudaExtent extent;
        std::vector<float> number = {(float)level};
        CHECK(cudaGetMipmappedArrayLevel(&array, mipmap.res.mipmap.mipmap, level));
        CHECK(cudaArrayGetInfo(nullptr, &extent, nullptr, array));
        EXPECT(extent.width, 32 >> level), EXPECT(extent.height, std::max(16 >> level, 1));
        transfer(array, number, cudaMemcpyHostToDevice);
    }
    cudaTextureDesc desc = sampler(one_float, 1, true, true);
    Texture nearest = texture_of(mipmap, desc);
    desc.mipmapFilterMode = cudaFilterModeLinear, desc.disableTrilinearOptimization = 1;
    Texture blended = texture_of(mipmap, desc);
    desc.mipmapLevelBias = 0.5f, desc.minMipmapLevelClamp = 1, desc.maxMipmapLevelClamp = 2.5f;
    cudaResourceViewDesc view = {cudaResViewFormatFloat1, 32, 16, 0, 2, 5};
    Texture biased = texture_of(mipmap, desc, &view);
    auto got = each<float4>(30, [=] __device__(int n) {
        float lod = n * 0.25f - 0.875f;
        return make_float4(tex2DLod<float>(nearest, 0.3f, 0.6f, lod),
                           tex2DLod<float>(blended, 0.3f, 0.6f, lod),
                           tex2DLod<float>(biased, 0.3f, 0.6f, lod),
                           tex2DGrad<float>(blended, 0.3f, 0.6f, {exp2f(lod) / 32, 0}, {0, 0}));
    });
    for (int n = 0; n < 30; n++) {
        float lod = n * 0.25f - 0.875f, within = std::clamp(lod, 0.0f, 5.0f);
        EXPECT(got[n].x, roundf(within)), EXPECT(got[n].y, within);
        EXPECT(got[n].z, 2 + std::clamp(lod + 0.5f, 1.0f, 2.5f));
        EXPECT_NEAR(got[n].w, within, 0.05);
    }
    int4 size = each<int4>(1, [=] __device__(int) {
        int4 r;
        asm("txq.width.b32 %0,[%4]; txq.height.b32 %1,[%4]; txq.level.width.b32 %2,[%4],3; "
            "txq.num_mipmap_levels.b32 %3,[%4];"
            : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
            : "l"(blended));
        return r;
    })[0];
    EXPECT(size.x, 32), EXPECT(size.y, 16), EXPECT(size.z, 4), EXPECT(size.w, 6);
}

void surfaces() {
    const Format ints = {"", 32, 1, Signed};
    for (bool layered : {false, true}) {
        cudaResourceDesc array =
            array_of<int>(ints, {4, 3, 2}, {-1}, cudaArraySurfaceLoadStore | layered);
        Surface s = surface_of(array);
        each<int>(60, [=] __device__(int n) {
            if (layered)
                surf2DLayeredwrite(n, s, n % 5 * 4, n / 5 % 4, n / 20, cudaBoundaryModeZero);
            else
                surf3Dwrite(n, s, n % 5 * 4, n / 5 % 4, n / 20, cudaBoundaryModeZero);
            return 0;
        });
        std::vector<int> texels = contents<int>(array);
        for (int n = 0; n < 24; n++) EXPECT(texels[n], n % 4 + n / 4 % 3 * 5 + n / 12 * 20);
        auto got = each<int2>(4, [=] __device__(int n) {
            return layered ? surf2DLayeredread<int2>(s, 8 * n - 8, 9, 1, cudaBoundaryModeClamp)
                           : surf3Dread<int2>(s, 8 * n - 8, 9, 1, cudaBoundaryModeClamp);
        });
        for (int n = 0; n < 4; n++)
            EXPECT(got[n].x, n < 2 ? 30 : 32), EXPECT(got[n].y, n < 2 ? 31 : 33);
    }
    cudaResourceDesc totals = array_of<int>(ints, {3}, {0}, cudaArraySurfaceLoadStore),
                     bytes = array_of<char4>({"", 8, 4, Signed}, {2}, {{9, 9, 9, 9}},
                                             cudaArraySurfaceLoadStore);
    Surface s = surface_of(totals), formatted = surface_of(bytes);
    each<int>(1000, [=] __device__(int n) {
        asm volatile(
            "sured.b.add.1d.u32.trap [%0,{0}],%1; sured.b.min.1d.s32.trap [%0,{4}],%2; "
            "sured.b.or.1d.b32.trap [%0,{8}],%1;" ::"l"(s),
            "r"(n), "r"(5 - n));
        asm volatile("sust.p.1d.v4.b32.trap [%0,{1}],{%1,%2,%1,%2};" ::"l"(formatted), "r"(-7),
                     "r"(100));
        return 0;
    });
    std::vector<int> texels = contents<int>(totals);
    EXPECT(texels[0], 499500), EXPECT(texels[1], -994), EXPECT(texels[2], 1023);
    std::vector<char4> pair = contents<char4>(bytes);
    EXPECT(pair[0].w, 9), EXPECT(pair[1].x, -7), EXPECT(pair[1].w, 100);
}

void copies() {
    const Format shorts = {"", 16, 1, Signed};
    std::vector<short> numbers = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, run(5);
    cudaResourceDesc from = array_of(shorts, {4, 3}, numbers),
                     to = array_of<short>(shorts, {3, 3}, {0});
    cudaArray_t a = from.res.array.array, b = to.res.array.array;
    CHECK(cudaMemcpy2DArrayToArray(b, 2, 0, a, 4, 1, 4, 2, cudaMemcpyDeviceToDevice));
    CHECK(cudaMemcpyToArrayAsync(b, 4, 1, numbers.data(), 6, cudaMemcpyHostToDevice));
    EXPECT((contents<short>(to) == std::vector<short>{0, 7, 8, 0, 11, 1, 2, 3, 0}), true);
    CHECK(cudaMemcpyFromArray(run.data(), a, 6, 0, 10, cudaMemcpyDeviceToHost));
    EXPECT((run == std::vector<short>{4, 5, 6, 7, 8}), true);
    EXPECT(cudaMemcpy2DToArray(b, 2, 0, numbers.data(), 6, 6, 1, cudaMemcpyHostToDevice),
           cudaErrorInvalidValue);
    EXPECT(cudaMemcpy2DToArray(b, 0, 0, numbers.data(), 4, 6, 2, cudaMemcpyHostToDevice),
           cudaErrorInvalidPitchValue);
    EXPECT(cudaMemcpy2DToArray(b, 0, 0, numbers.data(), 6, 6, 1, cudaMemcpyDeviceToHost),
           cudaErrorInvalidMemcpyDirection);
}

// The results are those of an H200.
void refusals() {
    char *memory = device_zeros<char>(4096);
    const Format byte = {"", 8, 1, Unsigned};
    cudaResourceDesc r, row = {cudaResourceTypeLinear}, rows = {cudaResourceTypePitch2D},
                        floats = make_array(one_float, {8, 4}), bytes = make_array(byte, {8, 4}),
                        ints = make_array({"", 32, 1, Signed}, {8, 4}),
                        levels = make_mipmap(byte, {8, 4}, 3);
    row.res.linear = {memory, one_float.desc(), 1024};
    rows.res.pitch2D = {memory, one_float.desc(), 10, 4, 64};
    cudaTextureDesc d;
    cudaResourceViewDesc v;
    Texture t;
    const auto Linear = cudaFilterModeLinear;
#define MAKE(result, resource, ...)            \
    r = resource, d = {}, v = {}, __VA_ARGS__, \
    EXPECT(cudaCreateTextureObject(&t, &r, &d, v.width ? &v : nullptr), cuda##result)
    MAKE(ErrorInvalidNormSetting, floats, d.readMode = cudaReadModeNormalizedFloat);
    MAKE(ErrorInvalidNormSetting, ints, d.readMode = cudaReadModeNormalizedFloat);
    MAKE(ErrorInvalidFilterSetting, bytes, d.filterMode = Linear);
    MAKE(Success, levels, d.mipmapFilterMode = Linear);
    MAKE(ErrorInvalidValue, floats, d.addressMode[0] = (cudaTextureAddressMode)7);
    MAKE(ErrorInvalidValue, floats, d.filterMode = (cudaTextureFilterMode)7);
    MAKE(ErrorInvalidValue, floats, r.resType = (cudaResourceType)7);
    MAKE(ErrorInvalidResourceHandle, floats, r.res.array.array = nullptr);
    MAKE(ErrorInvalidValue, row, r.res.linear.devPtr = memory + 256);
    MAKE(Success, row, r.res.linear.devPtr = memory + 512);
    MAKE(ErrorInvalidValue, row, r.res.linear.devPtr = nullptr);
    MAKE(Success, row, r.res.linear.sizeInBytes = 1ull << 32);
    MAKE(ErrorInvalidChannelDescriptor, row, r.res.linear.desc.y = r.res.linear.desc.z = 32);
    MAKE(ErrorInvalidValue, rows, r.res.pitch2D.devPtr = memory + 32);
    MAKE(ErrorInvalidValue, rows, r.res.pitch2D.pitchInBytes = 48);
    MAKE(Success, rows, r.res.pitch2D.pitchInBytes = 32);
    MAKE(ErrorInvalidValue, rows, r.res.pitch2D.height = 65001);
    MAKE(ErrorInvalidValue, floats, v = {cudaResViewFormatNone, 8, 4});
    MAKE(ErrorInvalidValue, floats, v = {cudaResViewFormatFloat2, 8, 4});
    MAKE(ErrorInvalidValue, floats, v = {cudaResViewFormatFloat1, 4, 4});
    MAKE(ErrorInvalidValue, floats, v = {cudaResViewFormatFloat1, 8, 4, 0, 0, 1});
    MAKE(ErrorInvalidValue, floats, v = {cudaResViewFormatFloat1, 8, 4, 0, 0, 0, 0, 1});
    MAKE(Success, floats, v = {cudaResViewFormatUnsignedChar4, 8, 4}, d.filterMode = Linear);
    MAKE(ErrorInvalidFilterSetting, ints, v = {cudaResViewFormatFloat1, 8, 4},
         d.filterMode = Linear);
    MAKE(ErrorInvalidValue, levels, v = {cudaResViewFormatSignedChar1, 8, 4, 0, 2, 1});
    MAKE(Success, levels, v = {cudaResViewFormatSignedChar1, 8, 4, 0, 1, 3}, d.maxAnisotropy = 99);
    CHECK(cudaGetTextureObjectResourceDesc(&r, t));
    CHECK(cudaGetTextureObjectTextureDesc(&d, t));
    CHECK(cudaGetTextureObjectResourceViewDesc(&(v = {}), t));
    EXPECT(r.res.mipmap.mipmap == levels.res.mipmap.mipmap, true), EXPECT(d.maxAnisotropy, 99),
        EXPECT(v.width, 8);
    EXPECT(cudaCreateTextureObject(&t, &floats, nullptr, nullptr), cudaErrorInvalidResourceHandle);
    EXPECT(cudaGetTextureObjectResourceDesc(&r, 0), cudaErrorInvalidValue);
    EXPECT(cudaCreateSurfaceObject(&t, &row), cudaErrorInvalidValue);
    EXPECT(cudaCreateSurfaceObject(&t, &levels), cudaErrorInvalidValue);
    EXPECT(cudaDestroyTextureObject(12345), cudaSuccess);
}

// A GPU would have finished such a kernel by the time the program destroys its texture.
void early_destruction() {
    cudaResourceDesc first = array_of<float>(one_float, {1}, {1}),
                     second = array_of<float>(one_float, {1}, {2});
    Texture t = texture_of(first, {});
    float *out = device_zeros<float>(1);
    Gate gate;
    gate.close(0);
    apply<<<1, 1>>>([=] __device__(int) { return tex1D<float>(t, 0); }, 1, out);
    CHECK(cudaDestroyTextureObject(t));
    texture_of(second, {});
    gate.open();
    EXPECT(to_host(out, 1)[0], 1);
}

void stale_texture() {
    Texture t = texture_of(make_array(one_float, {1}), {});
    CHECK(cudaDestroyTextureObject(t));
    apply<<<1, 1>>>([=] __device__(int) { return tex1D<float>(t, 0); }, 1, device_zeros<float>(1));
    EXPECT(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

void outside_surface() {
    Surface s = surface_of(make_array(one_float, {4}, cudaArraySurfaceLoadStore));
    apply<<<1, 5>>>([=] __device__(int n) { return surf1Dread<float>(s, 4 * n); }, 5,
                    device_zeros<float>(5));
    EXPECT(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

void anisotropic() {
    cudaTextureDesc desc = sampler(one_float, 1, true, true);
    desc.maxAnisotropy = 4;
    Texture t = texture_of(make_mipmap(one_float, {32, 16}, 6), desc);
    apply<<<1, 1>>>([=] __device__(int) { return tex2DGrad<float>(t, 0.5f, 0.5f, {0.5f, 0}, {0, 0.125f}); }, 1, device_zeros<float>(1));
    EXPECT(cudaDeviceSynchronize(), cudaErrorIllegalInstruction);
}

void compressed() {
    cudaArray_t array;
    cudaChannelFormatDesc format =
        cudaCreateChannelDesc<cudaChannelFormatKindUnsignedBlockCompressed1>();
    EXPECT(cudaMallocArray(&array, &format, 4, 4), cudaErrorNotSupported);
}

int main(int argc, char **argv) {
    PART(filtering);
    PART(formats);
    PART(gather_and_offsets);
    PART(cubemaps);
    PART(cube_gradients);
    PART(mipmaps);
    PART(surfaces);
    PART(copies);
    PART(refusals);
    PART(early_destruction);
    PART(stale_texture);
    PART(outside_surface);
    PART(anisotropic);
    PART(compressed);
}
