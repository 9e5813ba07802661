#include "launcher/resources/devices.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    NVIDIA = 0x10de,
    DISPLAY_CLASS = 0x03,
};

/* The CPUs near a device, or all that we may use if none of those is near it. */
static hwloc_const_cpuset_t cpus_near(hwloc_topology_t topology, hwloc_obj_t device)
{
    hwloc_const_cpuset_t near = hwloc_get_non_io_ancestor_obj(topology, device)->cpuset;
    return hwloc_bitmap_iszero(near) ? hwloc_topology_get_topology_cpuset(topology) : near;
}

/* The PCI bus shows every GPU, but CUDA numbers only those that a container or a cgroup lets us
 * open. This tests access without opening, since opening a sleeping GPU takes a second. */
static bool may_use_minor(long minor)
{
    char path[32];
    snprintf(path, sizeof path, "/dev/nvidia%ld", minor);
    return access(path, R_OK | W_OK) == 0;
}

static bool may_use(const struct hwloc_pcidev_attr_s *device)
{
    static const char label[] = "Device Minor:";
    char text[256];
    snprintf(text, sizeof text, "/proc/driver/nvidia/gpus/%04x:%02x:%02x.%x/information",
             device->domain, device->bus, device->dev, device->func);
    FILE *file = fopen(text, "re");
    long minor = -1;
    while (file != NULL && fgets(text, sizeof text, file) != NULL &&
           !(strncmp(text, label, strlen(label)) == 0 &&
             ruct_text_to_long(text + strlen(label), 0, 255, &minor))) {
    }
    if (file != NULL) {
        fclose(file);
    }
    return minor >= 0 && may_use_minor(minor);
}

static uint64_t bus_address(hwloc_obj_t device)
{
    const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
    return (uint64_t)pci->domain << 24 | (uint64_t)pci->bus << 16 | (uint64_t)pci->dev << 8 |
           pci->func;
}

static int by_bus_address(const void *a, const void *b)
{
    uint64_t left = bus_address(*(const hwloc_obj_t *)a);
    uint64_t right = bus_address(*(const hwloc_obj_t *)b);
    return (left > right) - (left < right);
}

static void add(ruct_gpus *gpus, hwloc_const_cpuset_t near)
{
    ruct_gpu *gpu = &gpus->list[gpus->count];
    snprintf(gpu->name, sizeof gpu->name, "%d", gpus->count++);
    gpu->near = near;
}

static void find_all(hwloc_topology_t topology, ruct_gpus *gpus)
{
    bool is_real = hwloc_topology_is_thissystem(topology);
    hwloc_obj_t found[RUCT_GPUS_MAX];
    size_t count = 0;
    for (hwloc_obj_t o = NULL;
         count < RUCT_GPUS_MAX && (o = hwloc_get_next_pcidev(topology, o)) != NULL;) {
        const struct hwloc_pcidev_attr_s *pci = &o->attr->pcidev;
        if (pci->vendor_id == NVIDIA && pci->class_id >> 8 == DISPLAY_CLASS &&
            (!is_real || may_use(pci))) {
            found[count++] = o;
        }
    }
    qsort(found, count, sizeof *found, by_bus_address);
    gpus->count = 0;
    for (size_t i = 0; i < count; i++) {
        add(gpus, cpus_near(topology, found[i]));
    }
    /* A sandbox may hide the PCI bus and still provide the device files. */
    for (long minor = 0; is_real && count == 0 && minor < RUCT_GPUS_MAX; minor++) {
        if (may_use_minor(minor)) {
            add(gpus, hwloc_topology_get_topology_cpuset(topology));
        }
    }
}

void ruct_devices_find_gpus(hwloc_topology_t topology, const char *visible, ruct_gpus *gpus)
{
    find_all(topology, gpus);
    if (visible == NULL) {
        return;
    }
    const ruct_gpus all = *gpus;
    /* As in CUDA, the list ends at the first entry that names no GPU. */
    for (gpus->count = 0; gpus->count < RUCT_GPUS_MAX; gpus->count++) {
        ruct_gpu *gpu = &gpus->list[gpus->count];
        size_t length = strcspn(visible, ",");
        long index;
        snprintf(gpu->name, sizeof gpu->name, "%.*s", (int)length, visible);
        if (ruct_text_to_long(gpu->name, 0, all.count - 1, &index)) {
            *gpu = all.list[index];
        } else if (strncmp(gpu->name, "GPU-", 4) == 0 || strncmp(gpu->name, "MIG-", 4) == 0) {
            gpu->near = hwloc_topology_get_topology_cpuset(topology);
        } else {
            return;
        }
        visible += length + (visible[length] == ',');
    }
}

void ruct_devices_write_nics(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, FILE *stream)
{
    const char *separator = "";
    for (hwloc_obj_t o = NULL; (o = hwloc_get_next_osdev(topology, o)) != NULL;) {
        hwloc_obj_osdev_type_t type = o->attr->osdev.type;
        if ((type == HWLOC_OBJ_OSDEV_NETWORK || type == HWLOC_OBJ_OSDEV_OPENFABRICS) &&
            o->name != NULL && hwloc_bitmap_intersects(cpus_near(topology, o), cpus)) {
            fprintf(stream, "%s%s", separator, o->name);
            separator = ",";
        }
    }
    fputs(*separator == '\0' ? "-" : "", stream);
}
