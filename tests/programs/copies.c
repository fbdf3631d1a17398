/* Calls memcpy, and three times as often mempcpy, which in glibc jumps three bytes into memcpy. */
#include "program.h"

#include <dlfcn.h>
#include <unistd.h>

enum {
    CALLS = 10000
};

int main(void)
{
    static const char source[] = "a text that is copied again and again";
    for (int i = 0; i < CALLS; i++) {
        char copy[3 * sizeof source];
        CHECK(memcpy(copy, source, sizeof source) == copy);
        for (char *next = copy; next < copy + sizeof copy; next += sizeof source)
            CHECK(mempcpy(next, source, sizeof source) == next + sizeof source && strcmp(next, source) == 0);
        getppid();
    }
    report_calls("memcpy", CALLS);
    report_calls("getppid", CALLS);

    /* Which of libc's implementations this CPU gets. A static build has no answer. */
    Dl_info libc;
    char *chosen = dlsym(RTLD_DEFAULT, "memcpy");
    if (chosen && dladdr(chosen, &libc))
        printf("address memcpy %td\n", chosen - (char *)libc.dli_fbase);
    return EXIT_SUCCESS;
}
