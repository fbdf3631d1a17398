#include "arch/disassembly.h"

#include "arch/x86_64/decoder.h"

static void formatter_init(ZydisFormatter *formatter)
{
    static const ZydisFormatterProperty paddings[] = {
        ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
        ZYDIS_FORMATTER_PROP_DISP_PADDING,
        ZYDIS_FORMATTER_PROP_IMM_PADDING,
    };
    ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    for (size_t i = 0; i < sizeof paddings / sizeof *paddings; i++)
        ZydisFormatterSetProperty(formatter, paddings[i], ZYDIS_PADDING_DISABLED);
}

bool instruction_format(const uint8_t *bytes, size_t available, uint64_t addr, InstructionText *text)
{
    Decoded decoded;
    ZydisFormatter formatter;
    formatter_init(&formatter);
    return decode_fully(bytes, available, &decoded) &&
           ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded.info, decoded.operands,
                                                        decoded.info.operand_count_visible, text->text,
                                                        sizeof text->text, addr, NULL));
}
