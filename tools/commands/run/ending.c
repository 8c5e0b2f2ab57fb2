/* Writes into a trace which signal ended its process, and when. The process itself cannot. */
#include "commands/run/ending.h"

#include "census/load/inputs.h"
#include "trace/reader.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Returns when the trace's process started, or 0 if it is another one. */
static uint64_t start_if_of(const char *path, pid_t pid)
{
    struct trace trace;
    struct utsname system;
    if (uname(&system) != 0 || trace_read_start(&trace, path))
        return 0;
    const struct trace_process *process = trace_first(&trace, TRACE_PROCESS);
    const char *host = process ? trace_text(&trace, process->host) : NULL;
    bool is_it = host && process->pid == (uint32_t)pid && strcmp(host, system.nodename) == 0 &&
                 trace.liveness != TRACE_WRITER_ALIVE;
    uint64_t started_ns = is_it ? process->started_ns : 0;
    trace_free(&trace);
    return started_ns;
}

static void write_ending(const char *path, struct trace_ending ending)
{
    struct trace trace;
    if (trace_read(&trace, path))
        return;
    const char *body = trace_first(&trace, TRACE_ENDING);
    int fd = body ? open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW) : -1;
    /* If this fails, reports only lack the signal. */
    if (fd >= 0) {
        (void)!pwrite(fd, &ending, sizeof ending, body - trace.bytes);
        close(fd);
    }
    trace_free(&trace);
}

/* After an exec, several traces have the pid, and the signal ended the last. */
void ending_record(const struct run *run, pid_t pid, int signal, uint64_t at_ns)
{
    path_list own = {0};
    const char *last = NULL;
    uint64_t last_ns = 0;
    inputs_add(&own, run->folder, run, NULL);
    vector_each(path, &own) {
        uint64_t started_ns = start_if_of(*path, pid);
        last = started_ns > last_ns ? *path : last;
        last_ns = started_ns > last_ns ? started_ns : last_ns;
    }
    if (last)
        write_ending(last, (struct trace_ending){at_ns, (uint32_t)signal, 0});
    inputs_free(&own);
}
