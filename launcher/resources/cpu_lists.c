#include "launcher/resources/cpu_lists.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool take_number(const char **text, long *number)
{
    char *end;
    bool is_number = isdigit((unsigned char)**text);
    *number = strtol(*text, &end, 10);
    *text = end;
    return is_number;
}

/* Takes "3" or "4-7" off `*text`. */
static bool take_range(const char **text, long *first, long *last)
{
    bool good = take_number(text, first);
    *last = *first;
    if (good && **text == '-') {
        ++*text;
        good = take_number(text, last);
    }
    return good && *first <= *last;
}

static bool take(const char **text, char expected)
{
    bool found = **text == expected;
    *text += found;
    return found;
}

static ruct_error malformed(const char *list)
{
    return ruct_fail(RUCT_ERR_ARG, "\"%.64s\" is not a list of CPUs, such as 0,4-7", list);
}

static ruct_error missing(const char *what, long index, int count, const char *place)
{
    return ruct_fail(RUCT_ERR_ARG, "there is no %s %ld: ructrun may use %d %s, numbered from 0",
                     what, index, count, place);
}

/* The part of a list that is wanted, and how far it has been read. */
typedef struct {
    hwloc_topology_t topology;
    hwloc_obj_type_t unit;
    hwloc_obj_t within;
    long first;
    long end;
    long position;
} selection;

static selection select_all(hwloc_topology_t topology, ruct_topo_level level)
{
    return (selection){.topology = topology,
                       .unit = ruct_topology_type(topology, level),
                       .within = hwloc_get_root_obj(topology),
                       .end = LONG_MAX};
}

static ruct_error add_ranges(selection *s, const char **text, hwloc_bitmap_t cpus)
{
    const char *list = *text;
    hwloc_const_cpuset_t within = s->within->cpuset;
    int count = hwloc_get_nbobjs_inside_cpuset_by_type(s->topology, within, s->unit);
    do {
        long first;
        long last;
        if (!take_range(text, &first, &last)) {
            return malformed(list);
        }
        if (last >= count) {
            return missing(s->unit == HWLOC_OBJ_PU ? "hardware thread" : "core", last, count,
                           s->within->parent != NULL ? "of that socket" : "on this host");
        }
        for (long i = first; i <= last; i++, s->position++) {
            if (s->position >= s->first && s->position < s->end) {
                hwloc_obj_t cpu =
                    hwloc_get_obj_inside_cpuset_by_type(s->topology, within, s->unit, (unsigned)i);
                hwloc_bitmap_or(cpus, cpus, cpu->cpuset);
            }
        }
    } while (take(text, ','));
    return RUCT_OK;
}

static ruct_error add_list(selection *s, const char *list, hwloc_bitmap_t cpus)
{
    const char *rest = list;
    RUCT_TRY(add_ranges(s, &rest, cpus));
    return *rest == '\0' || *rest == ':' ? RUCT_OK : malformed(list);
}

ruct_error ruct_cpu_list_add(hwloc_topology_t topology, ruct_topo_level level, const char *list,
                             hwloc_bitmap_t cpus)
{
    selection s = select_all(topology, level);
    return add_list(&s, list, cpus);
}

ruct_error ruct_cpu_list_add_part(hwloc_topology_t topology, ruct_topo_level level,
                                  const char *list, long first, long count, hwloc_bitmap_t cpus)
{
    selection s = select_all(topology, level);
    s.first = first;
    s.end = first + count;
    RUCT_TRY(add_list(&s, list, cpus));
    return s.position >= s.end
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_ARG,
                           "the ordered list has only %ld CPU%s, too few for this host's ranks",
                           s.position, s.position == 1 ? "" : "s");
}

static ruct_error add_slot(selection s, const char **text, hwloc_bitmap_t cpus)
{
    const char *slot = *text;
    if (slot[strcspn(slot, ":;")] == ':') {
        long socket;
        int count = ruct_topology_count(s.topology, RUCT_LEVEL_SOCKET);
        if (!take_number(text, &socket) || !take(text, ':')) {
            return malformed(slot);
        }
        if (socket >= count) {
            return missing("socket", socket, count, "on this host");
        }
        s.within = ruct_topology_nth(s.topology, RUCT_LEVEL_SOCKET, (int)socket);
    }
    if (take(text, '*')) {
        hwloc_bitmap_or(cpus, cpus, s.within->cpuset);
        return RUCT_OK;
    }
    return add_ranges(&s, text, cpus);
}

ruct_error ruct_cpu_list_add_slots(hwloc_topology_t topology, ruct_topo_level level,
                                   const char *slots, hwloc_bitmap_t cpus)
{
    const char *rest = slots;
    do {
        RUCT_TRY(add_slot(select_all(topology, level), &rest, cpus));
    } while (take(&rest, ';'));
    return *rest == '\0' ? RUCT_OK : malformed(slots);
}

static const char *find_group(const char *groups, int index)
{
    int count = 1;
    for (const char *c = groups; *c != '\0'; c++) {
        count += *c == ',';
    }
    for (index %= count; index > 0; groups++) {
        index -= *groups == ',';
    }
    return groups;
}

ruct_error ruct_cpu_list_add_group(hwloc_topology_t topology, const char *groups, int index,
                                   hwloc_bitmap_t cpus)
{
    hwloc_const_cpuset_t all = hwloc_topology_get_topology_cpuset(topology);
    const char *rest = find_group(groups, index);
    do {
        long first;
        long last;
        if (!take_range(&rest, &first, &last)) {
            return malformed(groups);
        }
        for (long cpu = first; cpu <= last; cpu++) {
            if (cpu > INT_MAX || !hwloc_bitmap_isset(all, (unsigned)cpu)) {
                char usable[128];
                hwloc_bitmap_list_snprintf(usable, sizeof usable, all);
                return ruct_fail(RUCT_ERR_ARG, "ructrun may not use CPU %ld, but only %s", cpu,
                                 usable);
            }
            hwloc_bitmap_set(cpus, (unsigned)cpu);
        }
    } while (take(&rest, '+'));
    return *rest == '\0' || *rest == ',' ? RUCT_OK : malformed(groups);
}
