/* One cell on its way into a table. Text is borrowed. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    enum {
        VALUE_NULL,
        VALUE_INTEGER,
        VALUE_REAL,
        VALUE_TEXT,
    } type;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
} Value;

static inline Value value_null(void)
{
    return (Value){.type = VALUE_NULL};
}

static inline Value value_integer(int64_t integer)
{
    return (Value){.type = VALUE_INTEGER, .integer = integer};
}

static inline Value value_integer_if(bool measured, int64_t integer)
{
    return measured ? value_integer(integer) : value_null();
}

static inline Value value_count(uint64_t count)
{
    return value_integer((int64_t)count);
}

/* For ids and line numbers, where 0 means none. */
static inline Value value_id(int64_t id)
{
    return value_integer_if(id != 0, id);
}

static inline Value value_real(double real)
{
    return isfinite(real) ? (Value){.type = VALUE_REAL, .real = real} : value_null();
}

static inline Value value_rounded(double real)
{
    return isfinite(real) ? value_integer(llround(real)) : value_null();
}

static inline Value value_text(const char *text)
{
    return text ? (Value){.type = VALUE_TEXT, .text = text} : value_null();
}

/* NAN unless it is a number. */
static inline double value_number(Value value)
{
    return value.type == VALUE_INTEGER ? (double)value.integer : value.type == VALUE_REAL ? value.real : NAN;
}

static inline const char *value_string(Value value)
{
    return value.type == VALUE_TEXT ? value.text : NULL;
}
