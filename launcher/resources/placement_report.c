#include "launcher/resources/placement_report.h"

#include "base/log.h"

#include <stdlib.h>
#include <string.h>

enum {
    COLUMNS_MAX = 8
};

static char *close_text(FILE *stream, char **text)
{
    return stream != NULL && fclose(stream) == 0 ? *text : NULL;
}

char *ruct_placement_report_host(const ruct_options *options, const ruct_placement *placement,
                                 const char *host)
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (stream != NULL && ruct_options_wants_tables(options)) {
        hwloc_const_cpuset_t all = hwloc_topology_get_topology_cpuset(placement->topology);
        fprintf(stream, "%s\t%d\t%d\t%d\t", host,
                ruct_placement_count(placement, all, RUCT_LEVEL_SOCKET),
                ruct_placement_count(placement, all, RUCT_LEVEL_CORE), placement->gpus.count);
        ruct_devices_write_nics(placement->topology, all, stream);
        fputc('\n', stream);
    }
    return close_text(stream, &text);
}

static void write_binding(const ruct_placement *placement, int local_rank, const char *host,
                          const char *list, FILE *stream)
{
    hwloc_const_cpuset_t cpus = placement->cpus[local_rank];
    int cores = ruct_placement_count(placement, cpus, RUCT_LEVEL_CORE);
    int sockets = ruct_placement_count(placement, cpus, RUCT_LEVEL_SOCKET);
    fprintf(stream, "ructrun: rank %d on %s %s CPU%s %s (%d core%s, %d socket%s)\n",
            ruct_placement_rank(placement, local_rank), host,
            ruct_placement_is_bound(placement, local_rank) ? "is bound to"
                                                           : "is not bound, and may use",
            hwloc_bitmap_weight(cpus) == 1 ? "" : "s", list, cores, cores == 1 ? "" : "s", sockets,
            sockets == 1 ? "" : "s");
}

static void write_row(const ruct_options *options, const ruct_placement *placement, int local_rank,
                      const char *host, const char *list, FILE *stream)
{
    int rank = ruct_placement_rank(placement, local_rank);
    int each = options->policy.gpus_per_rank;
    fprintf(stream, "%d\t%s\t%s\t%s", rank, host, list, each == 0 ? "-" : "");
    for (int i = 0; i < each; i++) {
        fprintf(stream, "%s%s", i > 0 ? "," : "", placement->gpus.list[local_rank * each + i].name);
    }
    fputc('\t', stream);
    ruct_devices_write_nics(placement->topology, placement->cpus[local_rank], stream);
    const char *program = options->programs[ruct_options_program_of(options, rank)].argv[0];
    fprintf(stream, "\t%.*s\n", (int)strcspn(program, "\t\n"), program);
}

char *ruct_placement_report_ranks(const ruct_options *options, const ruct_placement *placement,
                                  const char *host)
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    for (int local_rank = 0;
         stream != NULL && ruct_options_wants_report(options) && local_rank < placement->size;
         local_rank++) {
        char list[1024];
        hwloc_bitmap_list_snprintf(list, sizeof list, placement->cpus[local_rank]);
        if (ruct_options_wants_tables(options)) {
            write_row(options, placement, local_rank, host, list, stream);
        } else {
            write_binding(placement, local_rank, host, list, stream);
        }
    }
    return close_text(stream, &text);
}

/* Widens the columns to fit `rows`, whose cells are separated by tabs. Also writes the rows, unless
 * `stream` is NULL. */
static void lay_out(const char *rows, int widths[COLUMNS_MAX], FILE *stream)
{
    for (int column = 0; *rows != '\0';) {
        int length = (int)strcspn(rows, "\t\n");
        bool is_last = rows[length] != '\t';
        widths[column] = RUCT_MAX(widths[column], length);
        if (stream != NULL) {
            fprintf(stream, "%-*.*s%s", is_last ? 0 : widths[column], length, rows,
                    is_last ? "\n" : "  ");
        }
        column = is_last ? 0 : RUCT_MIN(column + 1, COLUMNS_MAX - 1);
        rows += length + (rows[length] != '\0');
    }
}

static void show_table(const char *heading, char *const *parts, int count)
{
    int widths[COLUMNS_MAX] = {0};
    FILE *const passes[] = {NULL, stdout};
    for (size_t pass = 0; pass < RUCT_LENGTH(passes); pass++) {
        lay_out(heading, widths, passes[pass]);
        for (int i = 0; i < count; i++) {
            lay_out(parts[i], widths, passes[pass]);
        }
    }
}

static ruct_error flush_tables(void)
{
    return fflush(stdout) == 0 ? RUCT_OK
                               : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot write the table");
}

ruct_error ruct_placement_report_show_hosts(const ruct_hosts *hosts)
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    for (int i = 0; stream != NULL && i < hosts->count; i++) {
        fprintf(stream, "%s\t%d\n", hosts->list[i].name, hosts->list[i].slots);
    }
    if (stream != NULL && hosts->count == 0) {
        fprintf(stream, "%s\tone for each core\n", ruct_host_name());
    }
    char *rows = close_text(stream, &text);
    if (rows == NULL) {
        return ruct_fail_no_memory("the report");
    }
    show_table("HOST\tSLOTS\n", &rows, 1);
    free(rows);
    return flush_tables();
}

ruct_error ruct_placement_report_show(const ruct_options *options, char *const *hosts,
                                      char *const *ranks, int count)
{
    for (int i = 0; i < count; i++) {
        if (hosts[i] == NULL || ranks[i] == NULL) {
            return ruct_fail_no_memory("the report");
        }
        fputs(ruct_options_wants_tables(options) ? "" : ranks[i], stderr);
    }
    if (!ruct_options_wants_tables(options)) {
        return RUCT_OK;
    }
    show_table("HOST\tSOCKETS\tCORES\tGPUS\tNETWORK CARDS\n", hosts, count);
    putchar('\n');
    show_table("RANK\tHOST\tCPUS\tGPUS\tNEAREST CARDS\tPROGRAM\n", ranks, count);
    return flush_tables();
}
