/* The views of `sonde report`, as text or as JSON. */
#pragma once

#include "profile/reader.h"

enum {
    LIMIT_DEFAULT = -1, /* each view has its own */
    LIMIT_NONE = 0,
};

typedef struct {
    const char *view; /* its name */
    int limit;        /* the rows of a table, the branches at each node of a tree, or the functions to annotate */
    bool json;
    char *const *functions; /* patterns for those to annotate, ending with NULL; or NULL for the hottest */
    const char *loop;       /* an id or FILE:LINE, for the view of dependences; or NULL */
    unsigned phase;         /* to show alone; or 0 */
} ViewRequest;

/* The caller frees the text. If the profile lacks what the view needs, the error names the command that records it. */
char *report_view(Profile *profile, const ViewRequest *request, GError **error);
