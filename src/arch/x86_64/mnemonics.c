/* There are some 1,800 mnemonics, in families that their spelling shows. */
#include "arch/x86_64/mnemonics.h"

#include <glib.h>

/* The first that matches counts. A pattern also matches with a "v" before it. */
static const struct {
    const char *patterns;
    Meaning meaning;
} families[] = {
    {"cvtss2sd cvtsd2ss movlps movlpd", {.kind = OPERATION_COPY, .ignores_old_output = true}},
    {"movhlps", {.kind = OPERATION_SHUFFLE, .ignores_old_output = true}},
    {"cvtsi2s? cvtusi2s? sqrts? rcpss rsqrtss rounds? rndscales? bsf bsr set* *gather*", {.ignores_old_output = true}},
    {"mov movzx movsx movsxd cbw cwde cdqe movd movq movap? movup? movdq* movss movsd movnt* lddqu kmov? fst",
     {.kind = OPERATION_COPY}},
    {"pshufd pshuflw pshufhw shufp? unpck* punpck* psrldq extract* pextr* *broadcast* movddup movs?dup movlhps perm* "
     "align? palignr",
     {.kind = OPERATION_SHUFFLE}},
    {"add adc inc addss addsd addps addpd padd? haddp? phadd? fadd", {.kind = OPERATION_ADD}},
    {"sub sbb psub?", {.kind = OPERATION_SUBTRACT, .cancels_itself = true}},
    {"dec subss subsd subps subpd fsub", {.kind = OPERATION_SUBTRACT}},
    {"fmadd231* fnmadd231*", {.kind = OPERATION_MULTIPLY_ADD, .addend = 0}},
    {"fmadd132* fnmadd132*", {.kind = OPERATION_MULTIPLY_ADD, .addend = 1}},
    {"fmadd213* fnmadd213*", {.kind = OPERATION_MULTIPLY_ADD, .addend = 2}},
    {"imul mulss mulsd mulps mulpd pmull? pmuludq fmul", {.kind = OPERATION_MULTIPLY}},
    {"pandn* andnp?", {.kind = OPERATION_AND_NOT, .cancels_itself = true}},
    {"and pand pand? andp?", {.kind = OPERATION_AND}},
    {"or por por? orp?", {.kind = OPERATION_OR}},
    {"xor pxor pxor? xorp? kxor? kxnor?", {.kind = OPERATION_XOR, .cancels_itself = true}},
    {"minss minsd minps minpd pmin*", {.kind = OPERATION_MIN}},
    {"maxss maxsd maxps maxpd pmax*", {.kind = OPERATION_MAX}},
    {"cmp comis? ucomis? fcomi fucomi", {.kind = OPERATION_COMPARE}},
    {"pcmpgt?", {.kind = OPERATION_MASK, .relation = RELATION_GREATER, .cancels_itself = true}},
    {"pcmpeq?", {.kind = OPERATION_MASK, .relation = RELATION_EQUAL, .cancels_itself = true}},
    {"cmpss cmpsd cmpps cmppd pcmp? pcmpu?", {.kind = OPERATION_MASK}},
    {"blendvp? pblendvb", {.kind = OPERATION_SELECT}},
    {"cmovl cmovle cmovb cmovbe fcmovb fcmovbe", {.kind = OPERATION_SELECT, .relation = RELATION_LESS}},
    {"cmovnl cmovnle cmovnb cmovnbe fcmovnb fcmovnbe", {.kind = OPERATION_SELECT, .relation = RELATION_GREATER}},
    {"cmov* fcmov*", {.kind = OPERATION_SELECT}},
    {"fld", {.kind = OPERATION_COPY, .float_pushes = 1}},
    {"fld1 fldz fldpi fldl* fild fbld fptan fsincos fxtract", {.float_pushes = 1}},
    {"fstp", {.kind = OPERATION_COPY, .float_pushes = -1}},
    {"faddp", {.kind = OPERATION_ADD, .float_pushes = -1}},
    {"fsubp", {.kind = OPERATION_SUBTRACT, .float_pushes = -1}},
    {"fmulp", {.kind = OPERATION_MULTIPLY, .float_pushes = -1}},
    {"fcomip fucomip", {.kind = OPERATION_COMPARE, .float_pushes = -1}},
    {"fsubrp fdiv*p fist*p fbstp f*comp ffreep fyl2x* fpatan", {.float_pushes = -1}},
    {"f*compp", {.float_pushes = -2}},
    {"jl jle jb jbe", {.relation = RELATION_LESS}},
    {"jnl jnle jnb jnbe", {.relation = RELATION_GREATER}},
    {"jz", {.relation = RELATION_EQUAL}},
    {"jnz", {.relation = RELATION_UNEQUAL}},
};

static Meaning look_up(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        g_auto(GStrv) patterns = g_strsplit(families[i].patterns, " ", -1);
        for (char **pattern = patterns; *pattern; pattern++)
            if (g_pattern_match_simple(*pattern, name + (*name == 'v')))
                return families[i].meaning;
    }
    return (Meaning){0};
}

Meaning mnemonic_meaning(ZydisMnemonic mnemonic)
{
    static Meaning meanings[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    static bool is_known[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    if (!is_known[mnemonic])
        meanings[mnemonic] = look_up(ZydisMnemonicGetString(mnemonic));
    is_known[mnemonic] = true;
    return meanings[mnemonic];
}
