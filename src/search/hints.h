/* What an earlier diagnosis found and ruled out. Functions are matched by their name and their module's. */
#pragma once

#include "profile/reader.h"
#include "search/history.h"

typedef struct Hints Hints;

Hints *hints_read(const char *path, GError **error);
void hints_free(Hints *hints);

/* Ids of functions are those of this draft from now on. */
void hints_bind(Hints *hints, Draft *draft);

/* A HintSource. */
Hint hints_look_up(Hypothesis hypothesis, FunctionId function, void *data);
