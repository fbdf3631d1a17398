/* A loop's verdict, as a reason and as an OpenMP clause. The strings last as long as the draft. */
#pragma once

#include "flow/source_loop.h"

const char *wording_reason(const SourceLoop *loop, const Names *names);
const char *wording_clause(const SourceLoop *loop, const Names *names);
