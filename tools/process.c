/* Runs another program under a time limit and collects what it prints. */
#include "tools/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* mpirun needs a few seconds to end its ranks and remove their files. */
#define GRACE_SECONDS 10
#define POLLS_PER_SECOND 200
#define OUTPUT_LIMIT ((size_t) 64 << 20)

static int start(char *const argv[], int output, int errors, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int error = posix_spawnp(child, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static bool ends_within(pid_t child, int seconds, int *status)
{
    const struct timespec pause = {.tv_nsec = 1000000000 / POLLS_PER_SECOND};
    for (long polls = (long) seconds * POLLS_PER_SECOND; polls > 0; polls--) {
        if (0 != waitpid(child, status, WNOHANG)) {
            return true;
        }
        nanosleep(&pause, NULL);
    }
    return false;
}

static void await(pid_t child, int seconds, process_result_t *result)
{
    int status = 0;
    result->timed_out = !ends_within(child, seconds, &status);
    if (result->timed_out) {
        kill(child, SIGTERM);
        if (!ends_within(child, GRACE_SECONDS, &status)) {
            kill(child, SIGKILL);
            waitpid(child, &status, 0);
        }
    }
    result->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static void take_lines(int file, strings_t *lines)
{
    if (file < 0) {
        return;
    }
    char *text = new_array(OUTPUT_LIMIT + 1, 1);
    ssize_t length = pread(file, text, OUTPUT_LIMIT, 0);
    /* mpirun ends some of its messages with a NUL, which would hide all that follows. */
    for (ssize_t i = 0; i < length; i++) {
        if ('\0' == text[i]) {
            text[i] = '\n';
        }
    }
    strings_add_split(lines, text, "\r\n");
    free(text);
    close(file);
}

process_result_t process_run(char *const argv[], int seconds)
{
    /* Files and not pipes, so that a grandchild that lingers cannot keep us waiting. */
    int output = memfd_create("output", MFD_CLOEXEC);
    int errors = memfd_create("errors", MFD_CLOEXEC);
    process_result_t result = {.start_error = output < 0 || errors < 0 ? errno : 0};
    pid_t child = 0;

    /* An ignored SIGCHLD is inherited, and would discard the exit status. */
    signal(SIGCHLD, SIG_DFL);
    if (0 == result.start_error) {
        result.start_error = start(argv, output, errors, &child);
    }
    if (0 == result.start_error) {
        await(child, seconds, &result);
    }
    take_lines(output, &result.output);
    take_lines(errors, &result.errors);
    return result;
}

void process_result_free(process_result_t *result)
{
    strings_free(&result->output);
    strings_free(&result->errors);
}
