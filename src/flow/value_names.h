/* The source's names for what debug information doesn't name directly, from where values come from and go to.
 * Each gives a name that is not `is_in_source` if it finds none. */
#pragma once

#include "flow/names.h"
#include "flow/values.h"

/* The pointer that an access goes through, or the local array that it is in. */
Name value_names_of_address(const Names *names, const Values *values, const Step *access);

/* The variable in which an accumulated value ends up after its loop. */
Name value_names_of_destination(const Names *names, Values *values, const MachineLoop *loop, Datum *merge);
