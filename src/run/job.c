/* Reads a job's name and this process's rank from what Slurm, MPI or torchrun has set. */
#include "run/job.h"

#include "base/descriptor.h"
#include "base/index.h"
#include "base/span.h"
#include "run/settings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* Returns torchrun's job id. The torchrun process itself starts the run on each node, and it has
 * the id only in its arguments. */
static const char *rendezvous_id(char **argv)
{
    for (; argv && *argv; argv++) {
        struct span flag = {*argv, strcspn(*argv, "=")};
        if (span_is_one_of(flag, "--rdzv-id --rdzv_id"))
            return *span_end(flag) ? span_end(flag) + 1 : argv[1];
    }
    return variable_text("PET_RDZV_ID");
}

/* Returns the address of MPICH's mpirun, which identifies the job. MPICH puts no job name in the
 * environment. But PMI_FD is a socket to its proxy on this node, which has the address in its
 * arguments. */
static const char *hydra_address(void)
{
    static const char flag[] = "--control-port";
    static char arguments[PATH_MAX];
    const char *number = variable_text("PMI_FD");
    struct ucred proxy;
    socklen_t size = sizeof proxy;
    if (!number ||
        getsockopt((int)strtol(number, NULL, 10), SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0)
        return NULL;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/cmdline", proxy.pid);
    int fd = descriptor_open(path, O_RDONLY);
    if (fd < 0)
        return NULL;
    ssize_t length = read(fd, arguments, sizeof arguments - 1);
    close(fd);
    const char *found = length > 0 ? memmem(arguments, (size_t)length, flag, sizeof flag) : NULL;
    return found ? found + sizeof flag : NULL;
}

bool job_name(char *name, size_t size, char **argv)
{
    const char *slurm_job = variable_text("SLURM_JOB_ID");
    const char *slurm_step = variable_text("SLURM_STEP_ID");
    const char *pmix = variable_text("PMIX_NAMESPACE");
    const char *hydra = hydra_address();
    const char *torchrun = variable_text("TORCHELASTIC_RUN_ID") ?: rendezvous_id(argv);
    /* A torchrun with no id is identified by the log folder that its workers share. */
    const char *log = variable_text("TORCHELASTIC_ERROR_FILE");
    const char *attempt = log ? strstr(log, "/attempt_") : NULL;

    /* Slurm's batch, extern and interactive steps have the highest step ids. They, and steps with
     * one task, may be shells in which each command is its own run, so they give no name. PMIx
     * comes first, since mpirun has one namespace on all its nodes. */
    const char *tasks = variable_text("SLURM_STEP_NUM_TASKS");
    if (tasks && strcmp(tasks, "1") == 0) {
        slurm_step = NULL;
        if (pmix && string_starts_with(pmix, "slurm."))
            pmix = NULL;
    }
    if (pmix)
        snprintf(name, size, "pmix-%s", pmix);
    else if (hydra)
        snprintf(name, size, "mpich-%s", hydra);
    else if (slurm_job && slurm_step && strtoul(slurm_step, NULL, 10) < 0xfffffff0U)
        snprintf(name, size, "slurm-%s.%s", slurm_job, slurm_step);
    else if (torchrun && strcmp(torchrun, "none") != 0)
        snprintf(name, size, "torchrun-%s", torchrun);
    else if (attempt)
        snprintf(name, size, "torchrun-%016" PRIx64,
                 digest_of(log, (size_t)(attempt - log), 0).high);
    else
        return false;
    return true;
}

/* Returns the first of these variables that holds a number, or -1. */
#define FIRST_NUMBER(...) first_number((const char *const[]){__VA_ARGS__, NULL})
static int first_number(const char *const *names)
{
    for (; *names; names++) {
        const char *text = variable_text(*names);
        char *end;
        long number = text ? strtol(text, &end, 10) : -1;
        if (number >= 0 && number <= INT_MAX && !*end)
            return (int)number;
    }
    return -1;
}

/* The innermost launcher counts: torchrun or Lightning may itself run under srun or mpirun. */
struct trace_rank job_rank(void)
{
    struct trace_rank place = {FIRST_NUMBER("RANK"), FIRST_NUMBER("NODE_RANK", "GROUP_RANK"),
                               FIRST_NUMBER("LOCAL_RANK"), FIRST_NUMBER("WORLD_SIZE")};
    if (place.rank >= 0)
        return place;
    int outer = FIRST_NUMBER("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID");
    int tasks = FIRST_NUMBER("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS");
    int outer_local =
        FIRST_NUMBER("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID");
    int per_node = FIRST_NUMBER("LOCAL_WORLD_SIZE");
    bool started_all = outer >= 0 && tasks > 1 && tasks == place.world_size;
    /* With one task on each node, the task's number is the node's. */
    if (place.node < 0 && outer_local == 0 && tasks > 1 && tasks < place.world_size &&
        tasks == FIRST_NUMBER("SLURM_STEP_NUM_NODES"))
        place.node = outer;

    if (place.local < 0 || started_all || (place.node < 0 && outer > 0))
        place.rank = outer;
    else if (place.node <= 0)
        place.rank = place.local;
    else if (per_node > 0)
        place.rank = job_rank_on_node(place, per_node);
    return place;
}

int job_rank_on_node(struct trace_rank place, int64_t per_node)
{
    int64_t rank = place.node * per_node + place.local;
    return rank <= INT_MAX ? (int)rank : -1;
}
