// Tests which symbols count as the same kernel in two builds.
#include "names/identity.h"

#include "fixture.h"
#include "names/demangle.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

// What nvcc 13 made of one source in two places, and with -rdc=true.
#define HERE "35_GLOBAL__N__6fb767f0_4_k_cu__Z2goPi"
#define THERE "46_GLOBAL__N__f227319f_13_other_name_cu_5a64d06c"
#define STATIC_HERE "__nv_static_24__6fb767f0_4_k_cu__Z2goPi_"
#define STATIC_THERE "__nv_static_35__f227319f_13_other_name_cu_5a64d06c_"
#define INTERNAL_HERE "33_INTERNAL_6fb767f0_4_k_cu__Z2goPi"
#define INTERNAL_THERE "44_INTERNAL_f227319f_13_other_name_cu_5a64d06c"
#define FILL(cub, thrust)                                                               \
    "_ZN3cub" cub                                                                       \
    "6detail8for_each13static_kernelINS2_12policy_hub_t12policy_500_tElN6thrust" thrust \
    "8cuda_cub6__fill7functorINS7_10device_ptrIiEEiEEEEvT0_T1_"

static bool are_same(const char *a, const char *b)
{
    char *left = names_identity(a);
    char *right = names_identity(b);
    bool same = strcmp(left, right) == 0;
    free(left);
    free(right);
    return same;
}

Test(identity, is_the_same_across_builds)
{
    static const char *const pairs[][2] = {
        {"_ZN" HERE "4anonEPi", "_ZN" THERE "4anonEPi"},
        {"_ZN" HERE "4anonEPi", "_ZN12_GLOBAL__N_14anonEPi"},
        {"_ZN" HERE "2in" HERE "4deepEPi", STATIC_THERE "_ZN" THERE "2in" THERE "4deepEPi"},
        {"_Z3appIN" HERE "1FEEvT_Pi", "_Z3appIN" THERE "1FEEvT_Pi"},
        {STATIC_HERE "_Z4statPi", STATIC_THERE "_Z4statPi"},
        {STATIC_HERE "_Z4statPi", "_Z4statPi"},
        {"_Z3appIZN" INTERNAL_HERE "4hostEPiEUliE_EvT_S1_",
         "_Z3appIZN" INTERNAL_THERE "4hostEPiEUliE_EvT_S1_"},
        {FILL("17CUB_300001_SM_800", "23THRUST_300001_SM_800_NS"),
         FILL("22CUB_200802_SM_900_1000", "28THRUST_200802_SM_900_1000_NS")},
        {FILL("17CUB_300001_SM_800", "23THRUST_300001_SM_800_NS"),
         FILL("16_V_300304_SM_890", "16_V_300304_SM_890")},
        {"_ZN3cub17CUB_200101_750_NS11EmptyKernelIvEEvv", "_ZN3cub11EmptyKernelIvEEvv"},
        {"_Z1kIN4cuda3std3__44plusIiEEEvv", "_Z1kIN4cuda3std3__34plusIiEEEvv"},
        // The demangler refuses these.
        {"_ZN2v1" HERE "4anonE!", STATIC_THERE "_ZN2v1" THERE "4anonE!"},
        {"_ZN3cub17CUB_300001_SM_8001kE!", "_ZN3cub18CUB_300001_SM_10001kE!"},
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        cr_expect(are_same(pairs[i][0], pairs[i][1]), "%s", pairs[i][0]);
}

Test(identity, keeps_different_kernels_apart)
{
    static const char *const pairs[][2] = {
        {"_ZN" HERE "4anonEPi", "_ZN" HERE "4anonEPf"},
        {"_ZN" HERE "4anonEPi", "_Z4anonPi"},
        {STATIC_HERE "_Z5tstatIiEvPT_", STATIC_HERE "_Z5tstatIfEvPT_"},
        {"_Z3appIZN" INTERNAL_HERE "4hostEPiEUliE_EvT_S1_",
         "_Z3appIZN" INTERNAL_HERE "4hostEPiEUliE0_EvT_S1_"},
        {"_ZN4mine5CUB_11kEv", "_ZN4mine5CUB_21kEv"},
        {"_ZN5mycub5CUB_11kEv", "_ZN5mycub5CUB_21kEv"},
        {"_ZN11_INTERNAL_a1kEv", "_ZN11_INTERNAL_b1kEv"},
        {"cub::CUB_300001_SM_800::k", "cub::CUB_300001_SM_900::k"},
        {"sm80_xmma_gemm", "sm90_xmma_gemm"},
        {"_ZN2v1" HERE "4anonE!", "_ZN2v2" HERE "4anonE!"},
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        cr_expect(!are_same(pairs[i][0], pairs[i][1]), "%s", pairs[i][0]);
}

Test(identity, merges_no_recorded_names_and_leaves_no_tag)
{
    char *identities[FIXTURE_COUNT];
    char *names[FIXTURE_COUNT];
    for (size_t i = 0; i < FIXTURE_COUNT; i++) {
        identities[i] = names_identity(fixture_symbols()[i]);
        names[i] = names_demangle(fixture_symbols()[i]);
        static const char *const tags[] = {"_GLOBAL__N_", "_INTERNAL_", "__nv_static_", "_SM_"};
        for (size_t tag = 0; tag < sizeof tags / sizeof *tags; tag++)
            cr_expect(!strstr(identities[i], tags[tag]), "%s", identities[i]);
    }
    cr_expect_eq(count_distinct(identities, FIXTURE_COUNT), count_distinct(names, FIXTURE_COUNT));
    free_all(identities, FIXTURE_COUNT);
    free_all(names, FIXTURE_COUNT);
}

Test(identity, reads_a_length_of_three_digits)
{
    char *a = repeated("_ZN130_GLOBAL__N__6fb767f0_96_", "f", 96, "_5a64d06c_1kE!");
    cr_expect(are_same(a, "_ZN" HERE "1kE!"));
    free(a);
}

Test(identity, takes_any_prefix_of_a_symbol)
{
    const char *whole = STATIC_HERE "_Z3appIZN" INTERNAL_HERE THERE "3cub17CUB_300001_SM_8001kEEv";
    for (size_t length = 0; length <= strlen(whole); length++) {
        char *symbol = strndup(whole, length);
        char *identity = names_identity(symbol);
        struct span file = names_source_file(symbol);
        cr_expect(identity && (*identity || !length));
        cr_expect(!file.length || span_end(file) <= symbol + length);
        free(identity);
        free(symbol);
    }
}

Test(identity, finds_the_home_file)
{
    cr_expect(span_is(names_source_file("_ZN" HERE "4anonEPi"), "k_cu"));
    cr_expect(span_is(names_source_file("_Z3appIZN" INTERNAL_THERE "4hostEPiEUliE_EvT_S1_"),
                      "other_name_cu"));
    cr_expect(span_is(names_source_file(STATIC_HERE "_Z4statPi"), ""));
    cr_expect(span_is(names_source_file("_ZN12_GLOBAL__N_14anonEPi"), ""));
}
