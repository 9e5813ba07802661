/* CUDA IPC. Exporting moves an allocation's bytes into a memfd, which importers open through
 * /proc. So it fails across PID namespaces, as the real one does. */
#include "sim.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    uint64_t inode;
    uint64_t size;
    int32_t process;
    int32_t file;
    int32_t physical_device;
    char host[36];
} ipc_handle;

_Static_assert(sizeof(ipc_handle) == sizeof(CUipcMemHandle), "a handle has a fixed size");

static uint64_t inode_of(int file)
{
    struct stat facts;
    return fstat(file, &facts) == 0 ? facts.st_ino : 0;
}

static void name_host(ipc_handle *handle)
{
    char name[256] = "";
    gethostname(name, sizeof name - 1);
    memcpy(handle->host, name, sizeof handle->host);
}

static bool map_file(const sim_region *region)
{
    return mmap(region->bytes, region->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                region->file, 0) != MAP_FAILED;
}

/* Blocks of zeros stay holes, which keeps a fresh allocation cheap. */
static void move_to_file(sim_region *region)
{
    static const char zeros[65536];
    region->file = memfd_create("cuda_sim", MFD_CLOEXEC);
    region->inode = inode_of(region->file);
    bool moved = ftruncate(region->file, (off_t)region->size) == 0;
    for (size_t at = 0; at < region->size && moved; at += sizeof zeros) {
        size_t size = region->size - at < sizeof zeros ? region->size - at : sizeof zeros;
        moved = memcmp(region->bytes + at, zeros, size) == 0 ||
                pwrite(region->file, region->bytes + at, size, (off_t)at) == (ssize_t)size;
    }
    if (!moved || !map_file(region)) {
        sim_violation("cannot make the file that shares an allocation");
    }
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *pHandle, CUdeviceptr dptr)
{
    SIM_ENTER(CONTEXT);
    sim_region *region = sim_region_at(dptr);
    SIM_REQUIRE(region != NULL && region->kind == SIM_DEVICE, INVALID_VALUE);
    if (region->file < 0) {
        move_to_file(region);
    }
    ipc_handle handle = {
        .inode = region->inode,
        .size = region->size,
        .process = getpid(),
        .file = region->file,
        .physical_device = sim_physical_device(region->device),
    };
    name_host(&handle);
    memcpy(pHandle, &handle, sizeof handle);
    return CUDA_SUCCESS;
}

static CUresult import(const ipc_handle *handle, sim_region **region)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", handle->process, handle->file);
    struct stat facts;
    SIM_REQUIRE(stat(path, &facts) == 0 && facts.st_ino == handle->inode, MAP_FAILED);
    SIM_TRY(sim_region_create(SIM_IMPORTED, handle->size, region));
    (*region)->file = open(path, O_RDWR | O_CLOEXEC);
    (*region)->inode = handle->inode;
    if ((*region)->file < 0 || flock((*region)->file, LOCK_SH) != 0 || !map_file(*region)) {
        sim_region_destroy(*region);
        return CUDA_ERROR_MAP_FAILED;
    }
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *pdptr, CUipcMemHandle handle, unsigned Flags)
{
    SIM_ENTER(CONTEXT);
    ipc_handle wanted;
    ipc_handle here;
    memcpy(&wanted, &handle, sizeof wanted);
    name_host(&here);
    SIM_REQUIRE(Flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, INVALID_VALUE);
    SIM_REQUIRE(memcmp(wanted.host, here.host, sizeof here.host) == 0, INVALID_HANDLE);
    SIM_REQUIRE(wanted.process != getpid(), INVALID_CONTEXT);
    /* Since CUDA 10.1, the exporter's device need not be visible. */
    SIM_REQUIRE(sim_device_reaches(sim_current()->device, wanted.physical_device),
                PEER_ACCESS_UNSUPPORTED);

    sim_region *region = sim_region_imported(wanted.inode, sim_current()->device);
    SIM_REQUIRE(region == NULL || region->context == sim_current(), INVALID_CONTEXT);
    if (region == NULL) {
        SIM_TRY(import(&wanted, &region));
    }
    region->opens++;
    *pdptr = region->start;
    return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr dptr)
{
    SIM_ENTER(CONTEXT);
    sim_region *region = sim_region_at(dptr);
    SIM_REQUIRE(region != NULL && region->kind == SIM_IMPORTED && region->start == dptr,
                INVALID_VALUE);
    if (--region->opens == 0) {
        sim_region_destroy(region);
    }
    return CUDA_SUCCESS;
}
