/* Names each phase of a draft for the function that sets it apart from the others. */
#pragma once

#include "profile/draft.h"

/* Call it again once functions have been renamed. */
void phases_label(Draft *draft);
