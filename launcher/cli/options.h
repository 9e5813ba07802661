/* What the user asks of ructrun: on its command line, in the files that this names, and in other
 * launchers' variables. The options point into argv, which must outlive them.
 *
 * reader.h turns all of these into one list of requests, each for a flag of flags.h, with the help
 * of peers.h. options.c decides which program each request is for, and applies those that
 * precedence.h leaves.
 */
#pragma once

#include "base/byte_queue.h"
#include "launcher/cli/policy.h"
#include "launcher/cli/rankfile.h"

/* In place of an index into `programs`. */
enum {
    RUCT_FOR_JOB = -1,
    RUCT_FOR_LAUNCHER = -2, /* Of a variable: it goes into ructrun's own environment. */
};

/* In place of the rank that reads stdin. */
enum {
    RUCT_STDIN_NONE = -1,
    RUCT_STDIN_ALL = -2,
};

typedef struct {
    const char *name; /* The name ends at the first "=", if there is one. */
    const char *value;
    int program; /* An index into `programs`, or RUCT_FOR_JOB. */
} ruct_variable;

typedef struct {
    char **argv;
    const char *directory; /* NULL for ructrun's own. */
    const char *path;      /* Folders in which to seek it before PATH, or NULL. */
    ruct_policy policy;    /* Read it with ruct_options_policy_of. */
    int ranks;             /* 0 if the command line does not say. */
    int ranks_per_host;    /* Its own -N, or else the job's, or 0. */
} ruct_program;

/* A --host or --hostfile. Only ructrun reads it, not an agent: the file may not exist there. */
typedef struct {
    const char *text; /* The list, or the file's name. */
    bool is_file;
    int program;        /* As in ruct_variable. */
    bool expects_order; /* It is spelled as for Hydra, whose ranks follow the entries' order. */
} ruct_host_list;

typedef struct {
    const char *patterns; /* Comma-separated glob patterns for the names of variables. */
    bool excludes;
} ruct_filter;

typedef struct {
    char **argv; /* The requests that were applied, for ruct_options_decode. */
    struct ruct_options_block *memory;
    ruct_byte_queue warnings; /* Whole lines, for ructrun to print. */
    ruct_program *programs;
    ruct_variable *variables;
    ruct_host_list *host_lists;
    ruct_filter *filters;
    const char *remote_shell;       /* NULL for ssh or srun. */
    const char *remote_shell_args;  /* More words for it or for ssh, or NULL. */
    const char *default_hostfile;   /* For a job that names no hosts, or NULL. */
    const char *launcher;           /* The word after -launcher or -mca plm, or NULL. */
    const char *launcher_setting;   /* What gave that word, unless the command line did; or NULL. */
    const char *agents_include;     /* The interfaces on which agents may call ructrun, or NULL. */
    const char *agents_exclude;     /* Those on which they may not, or NULL. */
    const char *output_directory;   /* NULL to forward the output. */
    const char *output_patterns[2]; /* The files for stdout and stderr, or NULL. */
    const char *line_prefix;        /* A pattern, as io/patterns.h expands them, or NULL. */
    ruct_rankfile rankfile;
    ruct_policy policy;
    int argc;
    int host_list_count;
    int filter_count;
    int program_count;
    int variable_count;
    int ranks_per_host; /* 0 if not given. */
    int max_ranks;      /* The max_slots of a job on this host alone, or 0. The layout sets this. */
    int grace;          /* In seconds; with 0, a death ends the job. */
    bool recovery;      /* A death ends nothing, and the program sees ULFM's error classes. */
    int stdin_rank;
    int time_limit; /* In seconds, or 0 for none. */
    bool dry_run;
    bool display_map;
    bool display_allocation;
    bool no_local;
    bool shell_is_default; /* `remote_shell` is only a setting, which says what replaces ssh. */
    bool slots_are_given;  /* For every host. The layout sets this. */
    bool timestamps;
    bool merge_stderr;
    bool print_exit_codes;
    bool report_bindings;
    bool no_swap;
    bool exec;
    bool tracker_only; /* Then program_count is 0, and programs[0].ranks is the job's size. */
    bool json;
    bool number_by_task;
    bool help;
    bool version;
} ruct_options;

/* After either of these the caller frees the options, even if it has failed. The second is for an
 * agent: it takes the `argv` of ructrun's options, and needs no file and no variable. */
RUCT_MUST_USE ruct_error ruct_options_parse(int argc, char **argv, ruct_options *options);
RUCT_MUST_USE ruct_error ruct_options_decode(int argc, char **argv, ruct_options *options);
void ruct_options_free(ruct_options *options);

/* The ranks of all programs together, or 0 if the hosts' slots or cores decide that. */
int ruct_options_size(const ruct_options *options);
int ruct_options_program_of(const ruct_options *options, int rank);

/* For the checks that need the number of ranks, once that is known. */
RUCT_MUST_USE ruct_error ruct_options_check_size(const ruct_options *options, int size);

/* A program's policy, with what the job's has gained since from its scheduler. */
ruct_policy ruct_options_policy_of(const ruct_options *options, int program);

/* Whether the placement is to be printed as tables, and whether it is to be printed at all. */
static inline bool ruct_options_wants_tables(const ruct_options *options)
{
    return options->display_map || options->dry_run;
}

static inline bool ruct_options_wants_report(const ruct_options *options)
{
    return options->report_bindings || ruct_options_wants_tables(options);
}

static inline bool ruct_options_gives_stdin(const ruct_options *options, int rank)
{
    return options->stdin_rank == rank || options->stdin_rank == RUCT_STDIN_ALL;
}

/* ructrun's exit status after an error of its own: 2 for a bad command line, and otherwise 1. */
static inline int ruct_exit_status_of(ruct_error error)
{
    return error == RUCT_ERR_ARG ? 2 : 1;
}

extern const char ruct_options_help[];

/* The value that the ranks of this program get: from its own flags, or else the job's, or else
 * ructrun's environment. NULL if there is none. */
const char *ruct_options_getenv(const ruct_options *options, int program, const char *name);
