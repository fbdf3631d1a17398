/* Knows the JDK's launchers, such as java and javac, and adds the agent to one that has just been executed.
 *
 * It goes in as an argument. JAVA_TOOL_OPTIONS would make each JVM print a line, and scripts read what java prints. */
#pragma once

#include "profile/draft.h"

#include <sys/types.h>

typedef struct {
    Draft *draft;
    int store_fd;
    unsigned launches; /* that got the agent */
} JvmLaunches;

/* A Diversion's function, whose data is a JvmLaunches. A JVM that can't have the agent is noted and left translated. */
bool launcher_take_over(pid_t pid, void *launches);

/* Where the agent should be, and why no JVM could load it from there; NULL if one could. */
char *launcher_agent_path(void);
const char *launcher_agent_fault(const char *agent);
