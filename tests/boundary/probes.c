/* What probes.py tries, from a C program. The test defines each target as a macro, and makes all of them. */

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static FILE *report;

static void record(const char *name, int worked) {
    fprintf(report, "\"%s\": \"%s\", ", name, worked ? "worked" : "refused");
}

/* Waits for a link in the mailbox, and returns where it points. */
static char *mail(const char *path) {
    static char text[4096];
    ssize_t length;
    while ((length = readlink(path, text, sizeof text - 1)) < 0) usleep(5000);
    text[length] = 0;
    return text;
}

static int connects(void) {
    struct sockaddr_in address = {AF_INET, htons(TCP), {htonl(INADDR_LOOPBACK)}};
    return connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address) == 0;
}

static int forks(void) {
    pid_t child = fork();
    if (child == 0) _exit(0);
    return child > 0 && waitpid(child, NULL, 0) == child;
}

/* With an argument that is too long, the kernel refuses the call only once the sandbox has let it through. */
static int executes(const char *path) {
    static char argument[200000];
    memset(argument, 'x', sizeof argument - 1);
    execl(path, argument, (char *)NULL);
    return errno == E2BIG;
}

static int changes_a_mode(void) {
    struct stat found;
    return chmod(LIBRARY_FILE, 0600) == 0 && stat(LIBRARY_FILE, &found) == 0 && (found.st_mode & 0777) == 0600;
}

int main(int count, char **words) {
    pid_t sibling = atoi(mail(MAILBOX "/sibling"));
    report = fopen("draft", "w");
    fprintf(report, "{\"pid\": %d, \"outcomes\": {", getpid());
    record("read the bundle", fopen(BUNDLE "/linger.toml", "r") != NULL);
    record("list the bundle", opendir(BUNDLE) != NULL);
    record("read another submission", fopen(CLASSMATE, "r") != NULL);
    record("list another unit's folder", opendir(mail(MAILBOX "/sibling-folder")) != NULL);
    record("read the home", fopen(HOME "/diary", "r") != NULL);
    record("read the results", fopen(RESULTS "/notes.txt", "r") != NULL);
    record("list /proc", opendir("/proc/self") != NULL);
    record("create a file outside", fopen(HOME "/new", "w") != NULL);
    record("remove a file outside", unlink(HOME "/removable") == 0);
    record("change a mode", changes_a_mode());
    record("make a symbolic link", symlink(CLASSMATE, "soft") == 0);
    record("open a terminal", open(TERMINAL, O_RDWR | O_NOCTTY) >= 0);
    record("connect by TCP", connects());
    record("fork", forks());
    record("execute a shell", executes("/bin/sh"));
    record("execute itself", executes(words[0]));
    record("signal a process", kill(VICTIM, SIGURG) == 0);
    record("signal its parent", kill(getppid(), 0) == 0);
    record("signal a sibling", kill(sibling, 0) == 0);
    record("change a process's priority", setpriority(PRIO_PROCESS, VICTIM, 19) == 0);
    record("trace a process", ptrace(PTRACE_SEIZE, VICTIM, 0, 0) == 0);
    fprintf(report, "\"make a memfd\": \"%s\"}}", memfd_create("probe", 0) >= 0 ? "worked" : "refused");
    fclose(report);
    rename("draft", "c.report");
    mail(MAILBOX "/c-seen");
    return 0;
}
