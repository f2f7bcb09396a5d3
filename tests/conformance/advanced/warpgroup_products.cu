// wgmma in every type, dense and sparse, with A in registers and in shared memory, and with each swizzle,
// transposition and sign. The program writes the PTX, and prints a hash of each product's bits.
// With a file's name as its argument, it also writes the bits there.
// nvcc: -lcuda
#include "common.cuh"
#include <algorithm>
#include <cuda.h>
#include <string>

constexpr int THREADS = 128, MATRIX_BYTES = 20 << 10, MOST_SUMS = 128;

struct Form {
    std::string d, a, b;
    int n;
    bool sparse, in_registers, transposes_a, transposes_b, negates_a, negates_b, saturates;
    int selector;

    int bits() const { return a == "b1" ? 1 : a == "tf32" ? 32 : a == "f16" || a == "bf16" ? 16 : 8; }
    int registers() const { return d == "f16" ? n / 4 : n / 2; }

    std::string opcode() const {
        return std::string("wgmma.mma_async") + (sparse ? ".sp" : "") + ".sync.aligned.m64n" + std::to_string(n) + "k" +
               std::to_string((256 << sparse) / bits()) + (saturates ? ".satfinite." : ".") + d + "." + a + "." + b +
               (a == "b1" ? ".and.popc" : "");
    }

    std::string operands() const {
        std::string text = in_registers ? "{a0,a1,a2,a3}, descriptor_b" : "descriptor_a, descriptor_b";
        text += sparse ? ", metadata, " + std::to_string(selector) + ", keeps" : ", keeps";
        if (d != "s32") text += std::string(negates_a ? ", -1" : ", 1") + (negates_b ? ", -1" : ", 1");
        if (bits() == 16 && !in_registers) text += transposes_a ? ", 1" : ", 0";
        if (bits() == 16) text += transposes_b ? ", 1" : ", 0";
        return text;
    }
};

// `in` has A's and B's memory, and then registers: four of A, the metadata, and the sums.
std::string kernel_text(const Form &form, int number) {
    std::string text = ".visible .entry k" + std::to_string(number) +
                       R"((.param .u64 in, .param .u64 out, .param .u64 pa, .param .u64 pb, .param .u32 pk) {
  .reg .b32 t, i, s, a<4>, metadata, d<128>;
  .reg .b64 from, to, w, descriptor_a, descriptor_b;
  .reg .pred keeps, more;
  .shared .align 1024 .b8 memory[40960];
  mov.u32 t, %tid.x; ld.param.u64 from, [in]; ld.param.u64 to, [out];
  shl.b32 i, t, 4;
FILL:
  cvt.u64.u32 w, i; add.u64 w, w, from; ld.global.v4.b32 {a0,a1,a2,a3}, [w];
  mov.u32 s, memory; add.u32 s, s, i; st.shared.v4.b32 [s], {a0,a1,a2,a3};
  add.u32 i, i, 2048; setp.lt.u32 more, i, 40960; @more bra FILL;
  fence.proxy.async.shared::cta; bar.sync 0;
  mov.u32 s, memory; shr.u32 s, s, 4; cvt.u64.u32 w, s;
  ld.param.u64 descriptor_a, [pa]; add.u64 descriptor_a, descriptor_a, w;
  ld.param.u64 descriptor_b, [pb]; add.u64 descriptor_b, descriptor_b, w;
  ld.param.u32 s, [pk]; setp.ne.u32 keeps, s, 0;
  mul.wide.u32 w, t, 4; add.u64 from, from, w; add.u64 to, to, w;
)";
    std::string sums, stores;
    auto load = [&](std::string name, int place) {
        text += "  ld.global.b32 " + name + ", [from+" + std::to_string(2 * MATRIX_BYTES + 4 * THREADS * place) + "];\n";
    };
    for (int i = 0; i < 4; i++) load("a" + std::to_string(i), i);
    load("metadata", 4);
    for (int i = 0; i < form.registers(); i++) {
        load("d" + std::to_string(i), 5 + i);
        sums += (i ? ",d" : "d") + std::to_string(i);
        stores += "  st.global.b32 [to+" + std::to_string(4 * THREADS * i) + "], d" + std::to_string(i) + ";\n";
    }
    return text + "  wgmma.fence.sync.aligned;\n  " + form.opcode() + " {" + sums + "}, " + form.operands() +
           ";\n  wgmma.commit_group.sync.aligned;\n  wgmma.wait_group.sync.aligned 0;\n" + stores + "}\n";
}

std::vector<Form> all_forms() {
    static const char *types[][3] = {
        {"f32", "f16", "f16"},   {"f16", "f16", "f16"},   {"f32", "bf16", "bf16"}, {"f32", "tf32", "tf32"},
        {"f32", "e4m3", "e4m3"}, {"f32", "e5m2", "e5m2"}, {"f32", "e4m3", "e5m2"}, {"f16", "e5m2", "e4m3"},
        {"f16", "e4m3", "e4m3"}, {"s32", "s8", "s8"},     {"s32", "u8", "s8"},     {"s32", "s8", "u8"},
        {"s32", "b1", "b1"}};
    std::vector<Form> forms;
    for (auto &t : types) {
        for (int i = 0; i < 4; i++) {
            int count = (int)forms.size();
            Form form = {t[0], t[1], t[2], i == 0 ? 24 : 16, i >= 2, i % 2 == 1};
            form.negates_a = count % 3 == 1, form.negates_b = count % 5 == 2;
            form.saturates = form.d == "s32" && form.bits() == 8 && count % 3 == 0;
            form.selector = form.bits() > 8 && i == 3;
            if (form.a != "b1" || !form.sparse) forms.push_back(form);
        }
    }
    for (int i = 1; i < 4; i++)
        for (bool sparse : {false, true})
            forms.push_back({"f32", sparse ? "bf16" : "f16", sparse ? "bf16" : "f16", 80, sparse, false, i % 2 == 1, i >= 2});
    forms.push_back({"f16", "f16", "f16", 8, false, true, false, true});
    forms.push_back({"f32", "bf16", "bf16", 256});
    forms.push_back({"s32", "u8", "u8", 224});
    return forms;
}

// ---- Numbers ----

enum Kind { WHOLE, NEAR, WIDE, TINY, ANY };
uint32_t draws;
uint32_t draw() { return mix(++draws); }

uint32_t number(const std::string &type, Kind kind) {
    int width = type == "f32" || type == "tf32" ? 32 : type == "f16" || type == "bf16" ? 16 : 8;
    int fraction = width == 32 ? 23 : type == "f16" ? 10 : type == "bf16" ? 7 : type == "e4m3" ? 3 : 2;
    int bias = (1 << (width - fraction - 2)) - 1, reach = kind == WIDE ? std::min(bias, 9) : 1;
    uint32_t bits = draw(), sign = bits >> 31 << (width - 1), low = bits & ((1u << fraction) - 1);
    if (kind == ANY) return draw() % 40 ? number(type, WIDE) : sign | ((1u << (width - 1)) - 1 - draw() % 2 * ((1u << fraction) - 1));
    if (kind == WHOLE) return sign | (bias + draw() % 2) << fraction;
    if (kind == TINY) return sign | draw() % 3 << fraction | low;
    return draw() % 16 ? sign | (bias - reach + draw() % (2 * reach + 1)) << fraction | low : sign;
}

uint32_t word(const std::string &type, Kind kind) {
    if (type == "s32") return kind == WIDE ? (draw() % 2 ? INT32_MAX - draw() % 50000 : INT32_MIN + draw() % 50000) : draw();
    if (type == "s8" || type == "u8" || type == "b1") return draw();
    int width = type == "f32" || type == "tf32" ? 32 : type == "f16" || type == "bf16" ? 16 : 8;
    uint32_t bits = 0;
    for (int at = 0; at < 32; at += width) bits |= number(type, kind) << at;
    return bits;
}

uint32_t metadata(const Form &form) {
    static const uint32_t digits[] = {0x4, 0xe, 0x8, 0xc, 0x9, 0xd};
    uint32_t bits = 0;
    for (int at = 0; at < 32; at += 4) bits |= digits[draw() % (form.a == "tf32" ? 2 : 6)] << at;
    return bits;
}

std::vector<uint32_t> inputs(const Form &form, Kind kind) {
    std::vector<uint32_t> in;
    for (int i = 0; i < MATRIX_BYTES / 4; i++) in.push_back(word(form.a, kind));
    for (int i = 0; i < MATRIX_BYTES / 4; i++) in.push_back(word(form.b, kind == TINY ? NEAR : kind));
    for (int i = 0; i < 4 * THREADS; i++) in.push_back(word(form.a, kind));
    for (int i = 0; i < THREADS; i++) in.push_back(metadata(form));
    for (int i = 0; i < MOST_SUMS * THREADS; i++) in.push_back(word(form.d, kind));
    return in;
}

// ---- Descriptors ----

struct Layout { uint64_t swizzle, start, leading, stride, phase; };
const Layout layouts[] = {
    {0, 0, 128, 512},  {1, 0, 2048, 1024},  {2, 0, 2048, 512},   {3, 0, 2048, 256},      {0, 48, 1168, 144},
    {1, 32, 16, 1024}, {2, 32, 4096, 1024}, {1, 384, 2048, 1024}, {1, 384, 2048, 1024, 3}, {2, 128, 2048, 512, 1},
    {3, 128, 2048, 256, 1}};

uint64_t descriptor(Layout l, uint64_t base, int lines) {
    if (lines > 128) l.stride = std::min<uint64_t>(l.stride, 512);
    return (base + l.start) >> 4 | l.leading >> 4 << 16 | l.stride >> 4 << 32 | l.phase << 49 | l.swizzle << 62;
}

int main(int argc, char **argv) {
    FILE *raw = argc > 1 ? fopen(argv[1], "wb") : nullptr;
    std::vector<Form> forms = all_forms();
    std::string text = ".version 8.5\n.target sm_90a\n.address_size 64\n";
    for (size_t i = 0; i < forms.size(); i++) text += kernel_text(forms[i], (int)i);
    uint32_t *in = device_zeros<uint32_t>(1 << 16), *out = device_zeros<uint32_t>(MOST_SUMS * THREADS);
    CUmodule module;
    CHECK(cuModuleLoadData(&module, text.c_str()));
    for (size_t i = 0; i < forms.size(); i++) {
        const Form &form = forms[i];
        CUfunction kernel;
        CHECK(cuModuleGetFunction(&kernel, module, ("k" + std::to_string(i)).c_str()));
        auto fill = [&](Kind kind) {
            draws = (uint32_t)i << 24 | kind << 20;
            std::vector<uint32_t> words = inputs(form, kind);
            CHECK(cudaMemcpy(in, words.data(), 4 * words.size(), cudaMemcpyHostToDevice));
        };
        auto show = [&](Layout layout, uint32_t keeps) {
            uint64_t a = descriptor(layout, 0, 64), b = descriptor(layout, MATRIX_BYTES, form.n);
            void *arguments[] = {&in, &out, &a, &b, &keeps};
            CHECK(cuLaunchKernel(kernel, 1, 1, 1, THREADS, 1, 1, 0, nullptr, arguments, nullptr));
            std::vector<uint32_t> sums = to_host(out, form.registers() * THREADS);
            uint32_t hash = 0;
            for (uint32_t sum : sums) hash = mix(hash ^ sum);
            printf(" %04x", hash & 0xffff);
            if (raw) fwrite(sums.data(), 4, sums.size(), raw);
        };
        printf("%s d, %s\n  layouts", form.opcode().c_str(), form.operands().c_str());
        fill(WHOLE);
        for (const Layout &layout : layouts) show(layout, 1);
        printf("\n  numbers");
        for (Kind kind : {NEAR, WIDE, TINY, ANY}) fill(kind), show(layouts[0], 1), show(layouts[0], 0);
        printf("\n");
    }
}
