#include "launcher/remote/addresses.h"

#include "base/interfaces.h"
#include "base/log.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

/* `item` is "10.0.0.1:PORT" or "[fd00::1]:PORT". */
static bool belongs_to(const ruct_interface *interface, const char *item)
{
    bool is_v4 = IN6_IS_ADDR_V4MAPPED(&interface->address);
    char text[INET6_ADDRSTRLEN];
    char start[sizeof text + sizeof "[]:"];
    inet_ntop(is_v4 ? AF_INET : AF_INET6, &interface->address.s6_addr[is_v4 ? 12 : 0], text,
              sizeof text);
    int length = snprintf(start, sizeof start, is_v4 ? "%s:" : "[%s]:", text);
    return strncmp(item, start, (size_t)length) == 0;
}

static bool is_allowed(const ruct_options *options, const ruct_interfaces *own, const char *item)
{
    const char *included = options->agents_include;
    const char *excluded = options->agents_exclude;
    bool allowed = false;
    for (const ruct_interface *i = own->list; i < own->list + own->count && !allowed; i++) {
        allowed = belongs_to(i, item) &&
                  (included == NULL || ruct_interface_is_listed(i, included)) &&
                  (excluded == NULL || !ruct_interface_is_listed(i, excluded));
    }
    return allowed;
}

ruct_error ruct_addresses_choose(const ruct_options *options, const char *all,
                                 char chosen[RUCT_ADDRESS_MAX])
{
    snprintf(chosen, RUCT_ADDRESS_MAX, "%s", all);
    if (options->agents_include == NULL && options->agents_exclude == NULL) {
        return RUCT_OK;
    }
    ruct_interfaces own;
    RUCT_TRY(ruct_interfaces_list(&own));
    char *end = chosen;
    for (const char *item = all; *item != '\0'; item += *item == ',') {
        size_t length = strcspn(item, ",");
        if (is_allowed(options, &own, item)) {
            end = mempcpy(end > chosen ? stpcpy(end, ",") : end, item, length);
            *end = '\0';
        }
        item += length;
    }
    if (end == chosen) {
        fprintf(stderr,
                "ructrun: ignoring oob_tcp_if_%s: it leaves %s no address for other hosts to call; "
                "`ip address` lists the interfaces\n",
                options->agents_include != NULL ? "include" : "exclude", ruct_host_name());
    }
    return RUCT_OK;
}
