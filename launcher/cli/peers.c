#include "launcher/cli/peers.h"

#include "base/text.h"
#include "launcher/cli/flags.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define FLAG RUCT_PEER_FLAG
#define MCA RUCT_PEER_MCA
#define VARIABLE RUCT_PEER_VARIABLE
#define MEANS RUCT_PEER_MEANS
#define IF_TRUE RUCT_PEER_IF_TRUE
#define EACH RUCT_PEER_EACH
#define QUIET RUCT_PEER_QUIET, NULL
#define WARN RUCT_PEER_WARN
#define REFUSE RUCT_PEER_REFUSE
#define ANY NULL

/* In an allocation we find these ourselves, and they do not take ssh's arguments. */
#define SCHEDULERS_COMMANDS "srun|*/srun|*qrsh|*blaunch|*blaunch.sh|*pbs_tmrsh|*pbsdsh"

#define HYDRAS_SHELL "HYDRA_LAUNCHER_EXEC|HYDRA_BOOTSTRAP_EXEC|I_MPI_HYDRA_BOOTSTRAP_EXEC"
#define OPEN_MPIS_SHELL "plm_rsh_agent|plm_ssh_agent|orte_rsh_agent"

/* A row with a `when` may also take one value of a flag of our own. */
static const ruct_peer_spelling spellings[] = {
    /* Programs, and files of options. */
    {FLAG, "np|c", ANY, 1, MEANS, "-n $1"},
    {FLAG, "wd", ANY, 1, MEANS, "-wdir $1"},
    {FLAG, "gwdir", ANY, 1, REFUSE, "give -wdir to each program"},
    {FLAG, "gpath", ANY, 1, MEANS, "--path $1"},
    {FLAG, "app|configfile", ANY, 1, RUCT_PEER_PROGRAM_FILE, NULL},
    {FLAG, "tune|am", ANY, 1, RUCT_PEER_TUNE_FILES, NULL},
    {FLAG, "mca|gmca|omca|prtemca|pmixmca|gpmixmca", ANY, 2, RUCT_PEER_SETTING, NULL},
    {MCA, "mca_base_envar_file_prefix|mca_base_param_files", ANY, 1, MEANS, "--tune $1"},
    {VARIABLE, "HYDRA_CONFIG_FILE", ANY, 1, WARN, "put its options on the command line"},
    {FLAG, "preload-binary", ANY, 0, REFUSE, "put the program where every host can read it"},
    {FLAG, "preload-files", ANY, 1, REFUSE, "put the files where every host can read them"},
    {FLAG, "h", ANY, 0, MEANS, "--help"},
    {FLAG, "V|info", ANY, 0, MEANS, "--version"},

    /* Hosts, and how they are reached. */
    {FLAG, "ppn|npernode|perhost|grr", ANY, 1, MEANS, "-N $1"},
    {FLAG, "pernode", ANY, 0, MEANS, "-N 1"},
    {VARIABLE, "I_MPI_PERHOST|HYDRA_PPN", ANY, 1, MEANS, "-N $1"},
    {FLAG, "hosts|H", ANY, 1, MEANS, "--host $1"},
    {FLAG, "machinefile|machine|f", ANY, 1, MEANS, "--hostfile $1"},
    {MCA, "orte_default_hostfile|prte_default_hostfile", ANY, 1, MEANS, "--default-hostfile $1"},
    {VARIABLE, "HYDRA_HOST_FILE|I_MPI_HYDRA_HOST_FILE", ANY, 1, MEANS, "--default-hostfile $1"},
    {MCA, "orte_set_default_slots|prte_set_default_slots", ANY, 1, MEANS,
     "--own-env OMPI_MCA_orte_set_default_slots $1"},
    {VARIABLE, "I_MPI_HYDRA_HOSTS_GROUP", ANY, 1, WARN, "--host or --hostfile names the hosts"},
    {FLAG, "skip-launch-node", ANY, 0, MEANS, "--nolocal"},
    {MCA, "rmaps_base_no_schedule_local", ANY, 1, IF_TRUE, "--nolocal"},
    {FLAG, "bootstrap", ANY, 1, MEANS, "--launcher $1"},
    {MCA, "plm", "rsh|ssh|^slurm|^tm|^lsf", 1, MEANS, "--launcher ssh"},
    {MCA, "plm", "isolated", 1, MEANS, "--launcher isolated"},
    {MCA, "plm", "slurm|tm|lsf", 1, QUIET},
    {MCA, "plm_rsh_disable_qrsh|plm_ssh_disable_qrsh", ANY, 1, IF_TRUE, "--launcher ssh"},
    {FLAG, "rmk", "user", 1, WARN, "--host or --hostfile names other hosts than the scheduler's"},
    {VARIABLE, "HYDRA_RMK|I_MPI_HYDRA_RMK", ANY, 1, MEANS, "-rmk $1"},
    {FLAG, "rmk", ANY, 1, QUIET},
    {FLAG, "launcher-exec|bootstrap-exec", ANY, 1, MEANS, "--rsh $1"},
    {FLAG, "bootstrap-exec-args", ANY, 1, MEANS, "--rsh-args $1"},
    {VARIABLE, HYDRAS_SHELL, SCHEDULERS_COMMANDS, 1, QUIET},
    {MCA, OPEN_MPIS_SHELL, SCHEDULERS_COMMANDS, 1, QUIET},
    {VARIABLE, HYDRAS_SHELL, ANY, 1, MEANS, "--rsh $1"},
    /* Images name a dummy, so that Open MPI starts where ssh is not installed. */
    {MCA, OPEN_MPIS_SHELL, "ssh|ssh : rsh|sh|false|*/false|", 1, QUIET},
    {MCA, OPEN_MPIS_SHELL, "* : *", 1, WARN, "it lists several commands; --rsh takes one"},
    {MCA, OPEN_MPIS_SHELL, ANY, 1, MEANS, "--rsh $1"},
    {MCA, "plm_rsh_args|plm_ssh_args", ANY, 1, MEANS, "--rsh-args $1"},
    /* Slurm sets these in every job, for srun. */
    {MCA, "plm_slurm_args", "--external-launcher", 1, QUIET},
    {VARIABLE, "*_EXTRA_ARGS", "--external-launcher*", 1, QUIET},
    {VARIABLE, "HYDRA_LAUNCHER_EXTRA_ARGS|I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", ANY, 1, MEANS,
     "--rsh-args $1"},
    {FLAG, "launch-agent", ANY, 1, REFUSE, "--rsh takes a command that wraps the remote shell"},
    {FLAG, "enable-x", ANY, 0, REFUSE, "--rsh 'ssh -X' forwards X11"},

    /* Networks. */
    {FLAG, "iface", ANY, 1, MEANS, "--own-env RUCT_IFACE $1"},
    {VARIABLE, "HYDRA_IFACE|I_MPI_HYDRA_IFACE", ANY, 1, MEANS, "-iface $1"},
    /* These are for the ranks alone: the launching host need not be on their network. */
    {MCA, "btl_tcp_if_include", ANY, 1, MEANS, "-genv RUCT_IFACE $1"},
    {MCA, "btl_tcp_if_exclude", ANY, 1, MEANS, "-genv RUCT_IFACE ^$1"},
    {VARIABLE, "MPIR_CVAR_*_TCP_NETWORK_IFACE", ANY, 1, MEANS, "-genv RUCT_IFACE $1"},
    {VARIABLE, "I_MPI_TCP_NETMASK|I_MPI_NETMASK", ANY, 1, WARN,
     "RUCT_IFACE takes interfaces and subnets"},
    /* And these for the launcher alone. */
    {MCA, "oob_tcp_if_include|prte_if_include", ANY, 1, MEANS, "--agent-if-include $1"},
    {MCA, "oob_tcp_if_exclude|prte_if_exclude", ANY, 1, MEANS, "--agent-if-exclude $1"},
    {MCA, "btl_openib_if_*clude", ANY, 1, WARN, "UCX_NET_DEVICES chooses RDMA ports"},
    {MCA, "btl_tcp_port_*", ANY, 1, WARN, "UCX_TCP_PORT_RANGE chooses the ranks' ports"},
    {MCA, "oob_tcp_*ports", ANY, 1, WARN, "ructrun listens on a port that the kernel chooses"},
    {VARIABLE, "MPIEXEC_PORT*RANGE|I_MPI_PORT_RANGE|MPIR_CVAR_*PORT*RANGE", ANY, 1, WARN,
     "the kernel chooses ructrun's port, and UCX_TCP_PORT_RANGE the ranks'"},

    /* Variables. */
    {FLAG, "genvlist|envlist", ANY, 1, MEANS, "--include-env $1"},
    {FLAG, "genvall|envall", ANY, 0, MEANS, "--include-env *"},
    {FLAG, "genvexcl|envexcl", ANY, 1, MEANS, "--exclude-env $1"},
    {FLAG, "genvnone|envnone", ANY, 0, MEANS, "--exclude-env CUDA_*,NCCL_*,UCX_*,OMP_*"},
    {VARIABLE, "HYDRA_ENV|I_MPI_HYDRA_ENV", "all", 1, MEANS, "-genvall"},
    {VARIABLE, "HYDRA_ENV|I_MPI_HYDRA_ENV", "none", 1, MEANS, "-genvnone"},
    {MCA, "mca_base_env_list", ANY, 1, EACH, ";--job-x"},
    {MCA, "mpi_initial_errhandler", ANY, 1, MEANS, "-genv OMPI_MCA_mpi_initial_errhandler $1"},

    /* Placement. */
    {FLAG, "rankfile|rf", ANY, 1, RUCT_PEER_RANKFILE, NULL},
    /* A colon belongs to the file's name unless one of Open MPI's qualifiers follows it. */
    {FLAG, "map-by",
     "rankfile*:*subscribe[:,]*|rankfile*:*cpus[:,]*|rankfile*:pe=*|rankfile*:span|"
     "rankfile*:ordered|rankfile*:*inherit|rankfile*:nolocal|rankfile*:overload-allowed",
     1, REFUSE, "give the file to --rankfile, and what it does not decide to --map-by :QUALIFIER"},
    {FLAG, "map-by",
     "rankfile:file=*:oversubscribe|rankfile:file=*:nooversubscribe|rankfile:file=*:hwtcpus|"
     "rankfile:file=*:corecpus",
     1, MEANS, "--map-by $< --map-by :$>"},
    {FLAG, "map-by", "rankfile:file=*", 1, MEANS, "--rankfile $="},
    {FLAG, "map-by", "seq:*file=*", 1, REFUSE, "give --map-by seq, and the file to --hostfile"},
    {MCA, "rmaps", "seq", 1, MEANS, "--map-by seq"},
    {MCA, "rmaps_rank_file_path|orte_rankfile", ANY, 1, MEANS, "--rankfile $1"},
    {MCA, "rmaps_rank_file_physical", ANY, 1, WARN,
     "--bind-to user:LIST takes the kernel's numbers"},
    {FLAG, "bynode|rr", ANY, 0, MEANS, "--map-by node"},
    {FLAG, "byslot", ANY, 0, MEANS, "--map-by slot"},
    {FLAG, "bycore", ANY, 0, MEANS, "--map-by core"},
    {FLAG, "bysocket", ANY, 0, MEANS, "--map-by socket"},
    {FLAG, "npersocket", ANY, 1, MEANS, "--ppr $1:socket"},
    {FLAG, "mapby", ANY, 1, MEANS, "--map-by $1"},
    {MCA, "rmaps_base_mapping_policy|rmaps_default_mapping_policy", ANY, 1, MEANS, "--map-by $1"},
    {VARIABLE, "HYDRA_MAPPING", ANY, 1, MEANS, "--map-by $1"},
    {MCA, "rmaps_base_ranking_policy|rmaps_default_ranking_policy", ANY, 1, MEANS, "--rank-by $1"},
    {MCA, "rmaps_base_no_oversubscribe", ANY, 1, IF_TRUE, "--nooversubscribe"},
    {FLAG, "bind-to-core", ANY, 0, MEANS, "--bind-to core"},
    {FLAG, "bind-to-socket", ANY, 0, MEANS, "--bind-to socket"},
    {FLAG, "bind-to-none", ANY, 0, MEANS, "--bind-to none"},
    {FLAG, "binding|bindto", ANY, 1, MEANS, "--bind-to $1"},
    {MCA, "hwloc_base_binding_policy|hwloc_default_binding_policy", ANY, 1, MEANS, "--bind-to $1"},
    {VARIABLE, "HYDRA_BINDING", "user:*", 1, MEANS, "--bind-if-usable $1"},
    {VARIABLE, "HYDRA_BINDING", ANY, 1, MEANS, "--bind-to $1"},
    {VARIABLE, "I_MPI_PIN", "0|no|off|disable", 1, MEANS, "--bind-off none"},
    {VARIABLE, "I_MPI_PIN_DOMAIN", "auto|auto:compact", 1, QUIET},
    {VARIABLE, "I_MPI_PIN_DOMAIN", "core|numa|socket|node", 1, MEANS, "--bind-to $1"},
    {VARIABLE, "I_MPI_PIN_DOMAIN", ANY, 1, WARN,
     "the ranks divide the cores, and --map-by slot:PE=N gives each N"},
    {VARIABLE, "I_MPI_PIN_PROCESSOR_LIST", "*[!0-9,]*", 1, WARN,
     "--bind-to user:0,1,... gives each rank its CPU"},
    {VARIABLE, "I_MPI_PIN_PROCESSOR_LIST", ANY, 1, MEANS, "--bind-if-usable user:$1"},
    {VARIABLE, "I_MPI_PIN_PROCESSOR_EXCLUDE_LIST|I_MPI_PIN_PROCS", ANY, 1, WARN,
     "--cpu-list names the cores to use"},
    {VARIABLE, "I_MPI_PIN_CELL", "core", 1, QUIET},
    {VARIABLE, "I_MPI_PIN_CELL", "unit", 1, MEANS, "--use-hwthread-cpus"},
    {VARIABLE, "I_MPI_PIN_ORDER", "compact|bunch", 1, QUIET},
    {VARIABLE, "I_MPI_PIN_ORDER", ANY, 1, WARN, "--map-by socket scatters the ranks"},
    {VARIABLE, "I_MPI_PIN_RESPECT_CPUSET", "0|no|off|disable", 1, WARN,
     "the ranks stay on the CPUs that ructrun was given"},
    {VARIABLE, "I_MPI_OFFLOAD_CELL*|I_MPI_OFFLOAD_DEVICE*|I_MPI_OFFLOAD_DOMAIN*", ANY, 1, WARN,
     "--gpus-per-rank and CUDA_VISIBLE_DEVICES choose GPUs"},
    {FLAG, "cpu-set", ANY, 1, MEANS, "--cpu-list $1"},
    {MCA, "hwloc_base_cpu_set|hwloc_base_cpu_list|hwloc_default_cpu_list", ANY, 1, MEANS,
     "--cpu-list $1"},
    {FLAG, "cpus-per-proc", ANY, 1, MEANS, "--cpus-per-rank $1"},
    {MCA, "hwloc_base_use_hwthreads_as_cpus", ANY, 1, IF_TRUE, "--use-hwthread-cpus"},
    {FLAG, "gpus-per-proc", ANY, 1, MEANS, "--gpus-per-rank $1"},
    {FLAG, "membind", ANY, 1, REFUSE, "run the program under numactl"},
    {VARIABLE, "HYDRA_MEMBIND|I_MPI_BIND_NUMA|I_MPI_BIND_ORDER|I_MPI_HBW_POLICY", ANY, 1, WARN,
     "run the program under numactl"},

    /* Reports. */
    {FLAG, "v|verbose|print-rank-map|display-devel-map", ANY, 0, MEANS, "--display-map"},
    {FLAG, "do-not-launch", ANY, 0, MEANS, "--dry-run"},
    {FLAG, "display", "*,*", 1, EACH, ",--display"},
    {FLAG, "display", "map|map-devel", 1, MEANS, "--display-map"},
    {FLAG, "display", "bind|binding|bindings", 1, MEANS, "--report-bindings"},
    {FLAG, "display", "alloc|allocation", 1, MEANS, "--display-allocation"},
    {FLAG, "display", ANY, 1, REFUSE, "it takes map, bindings and allocation"},
    {MCA, "hwloc_base_report_bindings", ANY, 1, IF_TRUE, "--report-bindings"},
    {MCA, "rmaps_base_display_map", ANY, 1, IF_TRUE, "--display-map"},
    {FLAG, "report-pid", ANY, 1, REFUSE, "the shell's $! is the process to signal"},
    {FLAG, "debug|gdb", ANY, 0, REFUSE,
     "start a debugger as the program: ructrun -n 2 xterm -e gdb APP"},
    {VARIABLE, "I_MPI_GTOOL|HYDRA_USE_VALGRIND|HYDRA_USE_STRACE", ANY, 1, WARN,
     "start the tool as the program: ructrun -n 2 TOOL APP"},
    {FLAG, "xterm", ANY, 1, REFUSE, "start it as the program: ructrun -n 2 xterm -e APP"},

    /* Input and output. */
    {FLAG, "s", ANY, 1, MEANS, "--stdin $1"},
    {FLAG, "tag-output|prepend-rank|l", ANY, 0, MEANS, "-prepend-pattern [%r]~"},
    {VARIABLE, "MPIEXEC_PREFIX_DEFAULT", ANY, 1, IF_TRUE, "--tag-output"},
    {MCA, "orte_tag_output", ANY, 1, IF_TRUE, "--tag-output"},
    {FLAG, "prepend-timestamp", ANY, 0, MEANS, "--timestamp-output"},
    {MCA, "orte_timestamp_output", ANY, 1, IF_TRUE, "--timestamp-output"},
    {MCA, "orte_output_filename", ANY, 1, MEANS, "--output-filename $1"},
    {FLAG, "outfile", ANY, 1, MEANS, "-outfile-pattern $1"},
    {FLAG, "errfile", ANY, 1, MEANS, "-errfile-pattern $1"},
    {FLAG, "output-directory", ANY, 1, MEANS, "--output-filename $1"},
    {FLAG, "output-filename", "*:copy|*:raw|*:nojobid|*:*copy[:,]*|*:raw[:,]*|*:nojobid[:,]*", 1,
     REFUSE, "output goes only to FOLDER/rank.N, so drop every qualifier but :nocopy"},
    {FLAG, "output-filename", "*:nocopy", 1, MEANS, "--output-filename $<"},
    {FLAG, "output", "*,*", 1, EACH, ",--output"},
    {FLAG, "output", "tag|rank", 1, MEANS, "--tag-output"},
    {FLAG, "output", "timestamp", 1, MEANS, "--timestamp-output"},
    {FLAG, "output", "merge|merge-stderr-to-stdout", 1, MEANS, "--merge-stderr-to-stdout"},
    {FLAG, "output", "dir=*|directory=*", 1, MEANS, "--output-filename $="},
    {FLAG, "output", ANY, 1, REFUSE,
     "it takes tag, timestamp, merge and dir=FOLDER; -outfile-pattern names files"},
    {FLAG, "xml", ANY, 0, REFUSE, "--tag-output tells the ranks' lines apart"},

    /* How the job ends. */
    {VARIABLE, "MPIEXEC_TIMEOUT", "-1", 1, QUIET},
    {VARIABLE, "MPIEXEC_TIMEOUT|I_MPI_JOB_TIMEOUT|I_MPI_MPIEXEC_TIMEOUT", ANY, 1, MEANS,
     "--timeout $1"},
    {VARIABLE, "MPIEXEC_TIMEOUT_SIGNAL|I_MPI_JOB_TIMEOUT_SIGNAL", ANY, 1, WARN,
     "the ranks get SIGTERM; to send another signal, run ructrun under timeout -s"},
    {VARIABLE, "I_MPI_JOB_STARTUP_TIMEOUT", ANY, 1, WARN, "RUCT_START_TIMEOUT limits the start"},
    {FLAG, "get-stack-traces", ANY, 0, WARN,
     "at the time limit ructrun reports each rank's MPI call; before it, gdb -p shows a stack"},
    {FLAG, "enable-recovery|disable-auto-cleanup", ANY, 0, MEANS, "--with-ft ulfm"},
    {FLAG, "disable-recovery", ANY, 0, MEANS, "--with-ft no"},
    {MCA, "mpi_ft_enable|orte_enable_recovery|prte_enable_recovery", ANY, 1, IF_TRUE,
     "--with-ft ulfm"},
    {VARIABLE, "I_MPI_FAULT_CONTINUE", ANY, 1, IF_TRUE, "--with-ft ulfm"},
    {MCA, "orte_abort_on_non_zero_status", "0|false|no", 1, WARN,
     "--grace SECONDS lets the other ranks finish"},
    {FLAG, "max-restarts", ANY, 1, REFUSE,
     "no rank is restarted; --with-ft ulfm lets the others go on"},
    {FLAG, "ompi-server|nameserver", ANY, 1, REFUSE,
     "jobs cannot connect to each other; start the programs as one job, with \":\" between them"},
    {FLAG, "usize", ANY, 1, WARN, "no process can be spawned, so the universe is the job"},

    /* What we do anyway, and tuning of parts that we do not have. */
    {FLAG,
     "allow-run-as-root|quiet|q|noprefix|disable-x|report-state-on-timeout|"
     "ordered-output|do-not-resolve|novm|disable-hostname-propagation|pmi-port|silent-abort",
     ANY, 0, QUIET},
    {FLAG, "prefix|demux|topolib", ANY, 1, QUIET},
    {MCA,
     "btl|btl_*|pml|pml_*|mtl|mtl_*|bml*|coll|coll_*|osc|osc_*|smsc*|accelerator*|mpool*|"
     "rcache*|memory*|shmem*|spml*|op|op_*|topo|vprotocol*|io|io_*|fs|fs_*|fbtl*|fcoll*|"
     "sharedfp*|common_*|opal_*|oob|oob_*|routed*|grpcomm*|ess|ess_*|pmix|pmix_*|gds|psec|ptl*",
     ANY, 1, QUIET},
    {MCA,
     "*_verbose|mca_base_component_*|mca_component_*|rmaps_base_oversubscribe|"
     "rmaps_base_inherit|plm_*_no_tree_spawn|plm_*_num_concurrent|odls_base_sigkill_timeout|"
     "*_base_help_aggregate|*_keep_fqdn_hostnames|*_tmpdir_base|*_execute_quiet|"
     "orte_abort_on_non_zero_status|orte_precondition_transports|mpi_yield_when_idle|"
     "mpi_warn_on_fork|mpi_leave_pinned*|mpi_cuda_support|mpi_param_check|mpi_preconnect_*|"
     "mpi_add_procs_cutoff|async_mpi_*|hwloc_base_mem_bind_failure_action",
     ANY, 1, QUIET},
};

/* Copies the first alternative of `*rest`, and takes it off. Returns false if none is left. */
static bool take_alternative(const char **rest, char alternative[RUCT_PEER_NAME_MAX + 1])
{
    if (*rest == NULL) {
        return false;
    }
    size_t length = strcspn(*rest, "|");
    *(char *)mempcpy(alternative, *rest, RUCT_MIN(length, (size_t)RUCT_PEER_NAME_MAX)) = '\0';
    *rest = (*rest)[length] == '|' ? *rest + length + 1 : NULL;
    return true;
}

static bool matches(const char *patterns, const char *text, int flags)
{
    bool found = false;
    for (char pattern[RUCT_PEER_NAME_MAX + 1]; !found && take_alternative(&patterns, pattern);) {
        /* Every launch comes here for every row, and most differ in their first letter. */
        found = (*pattern == '*' || tolower(*pattern) == tolower((unsigned char)*text)) &&
                fnmatch(pattern, text, flags) == 0;
    }
    return found;
}

const ruct_peer_spelling *ruct_peers_find(ruct_peer_kind kind, const char *name, const char *value)
{
    for (const ruct_peer_spelling *row = spellings; row < spellings + RUCT_LENGTH(spellings);
         row++) {
        if (row->kind == kind && matches(row->names, name, 0) &&
            (value == NULL || row->when == NULL || matches(row->when, value, FNM_CASEFOLD))) {
            return row;
        }
    }
    return NULL;
}

bool ruct_peers_says_no(const char *value)
{
    return matches("0|f|false|n|no|off|disable|disabled|", value, FNM_CASEFOLD);
}

bool ruct_peers_keeps_host_order(const char *flag)
{
    return matches("f|hosts|machine|machinefile", flag, 0);
}

static bool is_negative(const char *name)
{
    return matches("no*|un*|disable*|*excl*|*none|*-no-*|*-not-*", name, FNM_CASEFOLD);
}

static void consider(const char *name, const char *candidate, char nearest[RUCT_PEER_NAME_MAX + 1])
{
    /* One-letter flags are never suggested, since each is one edit away from every other. */
    if (strlen(candidate) < 2 || is_negative(candidate) != is_negative(name)) {
        return;
    }
    const char *const both[] = {nearest, candidate};
    size_t skipped = *nearest == '\0';
    if (ruct_text_suggest(name, both + skipped, 2 - skipped) == candidate) {
        snprintf(nearest, RUCT_PEER_NAME_MAX + 1, "%s", candidate);
    }
}

bool ruct_peers_suggest_flag(const char *name, char nearest[RUCT_PEER_NAME_MAX + 1])
{
    *nearest = '\0';
    for (const ruct_flag *flag = ruct_flags; flag->name != NULL; flag++) {
        if (!(flag->traits & RUCT_FLAG_INTERNAL)) {
            consider(name, flag->name, nearest);
        }
    }
    for (size_t i = 0; i < RUCT_LENGTH(spellings); i++) {
        const char *rest = spellings[i].kind == FLAG ? spellings[i].names : NULL;
        for (char candidate[RUCT_PEER_NAME_MAX + 1]; take_alternative(&rest, candidate);) {
            consider(name, candidate, nearest);
        }
    }
    return *nearest != '\0';
}
