/* How Open MPI, MPICH's Hydra and Intel MPI spell things, and what each spelling means here. What a
 * job script asks for is done, or refused with the cure, or gets a warning. Only what cannot matter
 * to this library passes in silence. */
#pragma once

#include <stdbool.h>

typedef enum {
    RUCT_PEER_FLAG,     /* Without its dashes. */
    RUCT_PEER_MCA,      /* The NAME of -mca NAME VALUE, or of OMPI_MCA_NAME. */
    RUCT_PEER_VARIABLE, /* Of Hydra or Intel MPI. */
} ruct_peer_kind;

/* What a row's `text` is for. */
typedef enum {
    RUCT_PEER_MEANS,   /* Words to read in its place. In them, $1 is its value, $= is what
                          follows the "=" in that, $< and $> are what stands before and after its
                          last ":", and "~" is a blank. */
    RUCT_PEER_IF_TRUE, /* The same, unless the value says no. */
    RUCT_PEER_EACH, /* The value is a list. The text is its separator, and a flag for each item. */
    RUCT_PEER_QUIET,
    RUCT_PEER_WARN,   /* Why it is ignored, or the cure. */
    RUCT_PEER_REFUSE, /* The cure. */
    /* These have no text: reader.c has the code for each. */
    RUCT_PEER_SETTING,
    RUCT_PEER_PROGRAM_FILE,
    RUCT_PEER_TUNE_FILES,
    RUCT_PEER_RANKFILE,
} ruct_peer_action;

typedef struct {
    ruct_peer_kind kind;
    const char *names; /* Glob patterns with "|" between them, as is the next. */
    const char *when;  /* The first values that the row is for, in any case; NULL for all. */
    int values;
    ruct_peer_action action;
    const char *text;
} ruct_peer_spelling;

/* The first row that fits, or NULL. With a NULL `value`, any row of that name fits. */
const ruct_peer_spelling *ruct_peers_find(ruct_peer_kind kind, const char *name, const char *value);

/* Whether a setting's value says no, as "0" and "false" do. */
bool ruct_peers_says_no(const char *value);

/* Whether ranks follow the order of the entries in the list that this flag names, under the
 * launchers that have the flag. */
bool ruct_peers_keeps_host_order(const char *flag);

enum {
    RUCT_PEER_NAME_MAX = 63
};

/* Finds the flag, ours or a peer's, that `name` most likely misspells. It is never the opposite of
 * `name`, as "prefix" is of "noprefix". */
bool ruct_peers_suggest_flag(const char *name, char nearest[RUCT_PEER_NAME_MAX + 1]);
