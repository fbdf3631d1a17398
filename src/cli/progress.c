#include "cli/progress.h"

#include "base/text.h"

#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define MAKE_ROOM_BELOW "\033D\033M" /* down, which scrolls on the last row, and up again */
#define SCROLL_ROWS_UP_TO "\033[1;%dr"
#define SCROLL_ALL_ROWS "\033[r"
#define CLEAR_LAST_ROW "\033[9999;1H\033[0m\033[2K"
#define WITHOUT_WRAPPING(text) "\033[?7l" text "\033[?7h"
#define INVERTED(text) "\033[7m" text "\033[0m"

enum {
    LEAST_ROWS = 4
};

static volatile sig_atomic_t reserved_row;

bool progress_is_possible(void)
{
    const char *terminal = g_getenv("TERM");
    return isatty(STDERR_FILENO) && terminal && !g_str_equal(terminal, "dumb");
}

void progress_hide(void)
{
    static const char give_back[] = SAVE_CURSOR SCROLL_ALL_ROWS CLEAR_LAST_ROW RESTORE_CURSOR;
    if (reserved_row && write(STDERR_FILENO, give_back, sizeof give_back - 1) >= 0)
        reserved_row = 0;
}

/* The shell gets its whole screen back for as long as we are suspended. */
static void hide_and_suspend(int number)
{
    progress_hide();
    raise(number);
}

static bool may_draw(struct winsize *size)
{
    struct termios modes;
    return tcgetpgrp(STDERR_FILENO) == getpgrp() && tcgetattr(STDERR_FILENO, &modes) == 0 && modes.c_lflag & ICANON &&
           ioctl(STDERR_FILENO, TIOCGWINSZ, size) == 0 && size->ws_row >= LEAST_ROWS;
}

void progress_show(const char *line)
{
    struct winsize size;
    if (!may_draw(&size)) {
        progress_hide();
        return;
    }
    g_autoptr(GString) drawing = g_string_new(NULL);
    if (reserved_row != size.ws_row) {
        sigaction(SIGTSTP, &(struct sigaction){.sa_handler = hide_and_suspend, .sa_flags = SA_RESETHAND | SA_RESTART},
                  NULL);
        g_string_append_printf(drawing, MAKE_ROOM_BELOW SAVE_CURSOR SCROLL_ROWS_UP_TO RESTORE_CURSOR, size.ws_row - 1);
        reserved_row = size.ws_row;
    }
    g_autofree char *text = text_printable(line);
    g_string_append_printf(drawing, SAVE_CURSOR CLEAR_LAST_ROW WITHOUT_WRAPPING(INVERTED("%s")) RESTORE_CURSOR, text);
    /* In one write, so that none of the target's output can land inside it. */
    fputs(drawing->str, stderr);
}
