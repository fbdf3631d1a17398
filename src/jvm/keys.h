/* Hashes that stand for methods' names where the agent has to be quick. The lowest bit marks a constructor. */
#pragma once

#include "classfile/class_file.h"

#define KEY_SEED UINT64_C(0xcbf29ce484222325)

/* FNV-1a. */
static inline uint64_t key_add(uint64_t key, Name name)
{
    for (size_t i = 0; i < name.length; i++)
        key = (key ^ (uint8_t)name.bytes[i]) * UINT64_C(0x100000001b3);
    return key;
}

static inline bool key_constructs(uint64_t key)
{
    return key & 1;
}

static inline uint64_t member_identity(Member member)
{
    uint64_t key = key_add(key_add(key_add(KEY_SEED, member.owner), member.descriptor), member.name);
    return (key ^ key >> 32) << 1 | name_is(member.name, "<init>");
}

/* What a site knows of its callee. But for a constructor, that may be another class's method. */
static inline uint32_t member_call_key(Member member)
{
    member.owner.length = name_is(member.name, "<init>") ? member.owner.length : 0;
    return (uint32_t)member_identity(member);
}
