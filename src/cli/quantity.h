/* Option values as people write them. An error quotes the value and shows a right one. */
#pragma once

#include "base/units.h"

#include <stdint.h>
#include <sys/types.h>

/* "5%", "2.5 %", "5" or "none". Gives a fraction, or BUDGET_NONE. */
bool budget_parse(const char *text, double *budget, GError **error);

/* "500", "500Hz" or "2 kHz". */
bool rate_parse(const char *text, double *rate_hz, GError **error);

/* A whole number from 1: "5000", "4,000,000", "20k", "1.5M" or "1e6". */
bool count_parse(const char *option, const char *text, uint64_t most, uint64_t *count, GError **error);

/* "512M", "1.5 GB" or "2GiB". All of those count in powers of 1,024. */
bool size_parse(const char *option, const char *text, uint64_t least, uint64_t most, uint64_t *bytes, GError **error);

/* The index of the word among `choices`, which ends with NULL. */
bool choice_parse(const char *option, const char *text, const char *const *choices, int *index, GError **error);

/* "2%", "0.5 %", "2" or "0". Gives a fraction. */
bool percent_parse(const char *option, const char *text, double *share, GError **error);

bool pid_parse(const char *text, pid_t *pid, GError **error);

/* `patterns` may be NULL. */
bool patterns_check(const char *option, char *const *patterns, GError **error);
