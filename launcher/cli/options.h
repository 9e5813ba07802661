/* ructrun's command line. The options point into argv, which must outlive them. */
#pragma once

#include "launcher/cli/policy.h"

typedef struct {
    const char *name; /* The name ends at the first "=", if there is one. */
    const char *value;
    int program; /* An index into `programs`, or -1 for every program. */
} ruct_variable;

typedef struct {
    char **argv;
    const char *directory; /* NULL for ructrun's own. */
    int ranks;             /* 0 if the command line does not say. */
} ruct_program;

/* A --host or --hostfile. Only ructrun reads it, not an agent: the file may not exist there. */
typedef struct {
    const char *text; /* The list, or the file's name. */
    bool is_file;
    int program; /* As in ruct_variable. */
} ruct_host_list;

typedef struct {
    const char *patterns; /* Comma-separated glob patterns for the names of variables. */
    bool excludes;
} ruct_filter;

typedef struct {
    char **argv; /* As it was given, except that each ":" is NULL. */
    ruct_program *programs;
    ruct_variable *variables;
    ruct_host_list *host_lists;
    ruct_filter *filters;
    const char *remote_shell;      /* NULL for ssh or srun. */
    const char *remote_shell_args; /* More words for it or for ssh, or NULL. */
    const char *default_hostfile;  /* For a job that names no hosts, or NULL. */
    const char *launcher;          /* The word after -launcher or -mca plm, or NULL. */
    const char *output_directory;  /* NULL to forward the output. */
    ruct_policy policy;
    int argc;
    int host_list_count;
    int filter_count;
    int program_count;
    int variable_count;
    int ranks_per_host; /* 0 if not given. */
    int grace;          /* In seconds; with 0, a death ends the job. */
    bool recovery;      /* A death ends nothing, and the program sees ULFM's error classes. */
    bool dry_run;
    bool tag_output;
    bool report_bindings;
    bool no_swap;
    bool exec;
    bool tracker_only; /* Then program_count is 0, and programs[0].ranks is the job's size. */
    bool json;
    bool number_by_task;
    bool help;
    bool version;
} ruct_options;

/* Replaces each ":" in argv with NULL. The caller frees the options, even after a failure. */
RUCT_MUST_USE ruct_error ruct_options_parse(int argc, char **argv, ruct_options *options);
void ruct_options_free(ruct_options *options);

/* The ranks of all programs together, or 0 if the hosts' slots or cores decide that. */
int ruct_options_size(const ruct_options *options);
int ruct_options_program_of(const ruct_options *options, int rank);

/* Whether the placement is to be printed. */
static inline bool ruct_options_wants_report(const ruct_options *options)
{
    return options->report_bindings || options->dry_run;
}

/* ructrun's exit status after an error of its own: 2 for a bad command line, and otherwise 1. */
static inline int ruct_exit_status_of(ruct_error error)
{
    return error == RUCT_ERR_ARG ? 2 : 1;
}

extern const char ruct_options_help[];
