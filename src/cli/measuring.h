/* What the commands that measure a program share: their options, and the way from the launch or attach to the saved
 * profile. */
#pragma once

#include "profile/output.h"
#include "sample/recorder.h"

typedef struct {
    const char *name;     /* record */
    const char *summary;  /* for --help, above the options */
    const char *examples; /* and below them */
    bool patches;         /* takes --allow-seccomp */
    bool samples;         /* takes --rate and --sampler */
    bool is_exhaustive;   /* takes no --budget, and only launches */
    /* Checks the command's own options, and prepares what a launched program inherits. May be NULL. */
    bool (*check)(void *own_options, GError **error);
    /* Measures until the run is over, and then ends the visit. */
    bool (*measure)(Session *session, const RecordOptions *sampling, void *own_options, GError **error);
    const char *next_view; /* the option of sonde report to suggest; NULL for --flat */
    double rate_hz;        /* unless --rate is given; 0 for DEFAULT_RATE_HZ */
    /* Told whether -o was given, it says whether there is to be a profile. NULL if there always is. */
    bool (*saves)(void *own_options, bool is_asked);
} MeasuringCommand;

/* `entries` describe the command's own options, and may be NULL. Returns sonde's exit status. */
int measuring_run(const MeasuringCommand *command, const GOptionEntry *entries, void *own_options, char **argv);

/* Also prints the summary, and suggests that option of sonde report. */
bool measuring_save(ProfileOutput *output, const char *path, const Draft *draft, const char *view, GError **error);
