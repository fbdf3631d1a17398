/* Loops that mislead a dependence profiler. Tests find a line by the mark in its comment. */
#include "../program.h"

#include <fcntl.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LENGTH = 1003,
    SIDE = 21,
    SCRATCH = 16,
};

typedef struct Link {
    struct Link *next;
} Link;

int levels[LENGTH];

/* No number comes twice. */
KEPT static int *make_numbers(void)
{
    int *numbers = malloc(LENGTH * sizeof *numbers); /* mark: allocation */
    for (int i = 0; i < LENGTH; i++)
        numbers[i] = (i * 389 + 500) % LENGTH;
    return numbers;
}

KEPT static int sum_of_sums(int n, const int *a)
{
    int speed = 0, position = 0;
    for (int i = 0; i < n; i++) { /* mark: sum_of_sums */
        speed += a[i];
        position += speed;
    }
    return position;
}

KEPT static void prefix_sum(int n, const int *a, int *out)
{
    int total = 0;
    for (int i = 0; i < n; i++) { /* mark: prefix_sum */
        total += a[i];
        out[i] = total;
    }
}

KEPT static void find_next_multiples(int n, const int *a, int *out)
{
    for (int i = 0; i < n; i++) { /* mark: next_multiples */
        const int *at = a + i;
        while (*at % 7 != 0)
            at++;
        if (at - a > 2 * n)
            break;
        out[i] = *at;
    }
}

KEPT static void pull_from_next(int n, int *a)
{
    for (int i = 0; i < n - 1; i++) /* mark: pull_from_next */
        a[i] = a[i + 1] * 3 + 1;    /* mark: pull */
}

KEPT static void triangular_multiply(int m, unsigned a[m][m], unsigned b[m][m])
{
    for (int i = 0; i < m; i++) {           /* mark: triangle_rows */
        for (int j = 0; j < m; j++) {       /* mark: triangle_columns */
            for (int k = i + 1; k < m; k++) /* mark: triangle_terms */
                b[i][j] += a[k][i] * b[k][j];
            b[i][j] *= 3;
        }
    }
}

KEPT static void count_levels(int n, const int *a)
{
    for (int i = 0; i < n; i++) /* mark: histogram */
        levels[a[i] % 8]++;
}

KEPT static void scale_rows(int m, int *factors, int a[m][m])
{
    for (int i = 2; i < m; i++) {             /* mark: between_outer */
        factors[i] = factors[i - 2] % 13 + 1; /* mark: between */
        for (int j = 0; j < m; j++)           /* mark: between_inner */
            a[i][j] *= factors[i];
    }
}

KEPT static int through_scratch(int seed, int size)
{
    int scratch[SCRATCH];
    for (int i = 0; i < size; i++)
        scratch[i] = seed * i;
    return scratch[seed % size] + scratch[(seed + 5) % size];
}

KEPT static void call_with_scratch(int n, int *a)
{
    for (int i = 0; i < n; i++) /* mark: callee_scratch */
        a[i] = through_scratch(a[i], SCRATCH);
}

KEPT static void share_scratch(int n, int size, int *a)
{
    int work[SCRATCH];
    for (int i = 0; i < n; i++) { /* mark: own_scratch */
        for (int j = 0; j < size; j++)
            work[j] = a[i] * j;
        a[i] = work[a[i] % size];
    }
}

KEPT static void copy_rows_down(int m, int a[m][m])
{
    for (int i = 1; i < m; i++)              /* mark: chained_copies */
        memcpy(a[i], a[i - 1], sizeof a[i]); /* mark: chained_copy */
}

KEPT static void scale_in_old_style(int m, int a[m][m])
{
    int i, j;
    for (i = 0; i < m; i++) /* mark: old_style */
        for (j = 0; j < m; j++)
            a[i][j] *= 3;
}

KEPT static void copy_rows_across(int m, int from[m][m], int to[m][m])
{
    for (int i = 0; i < m; i++) /* mark: separate_copies */
        memcpy(to[i], from[i], sizeof to[i]);
}

/* NOLINTBEGIN(cert-msc30-c,cert-msc50-cpp): its hidden state is the point */
KEPT static void roll_dice(int n, int *a)
{
    for (int i = 0; i < n; i++) /* mark: dice */
        a[i] = rand() % 6;      /* mark: roll */
}
/* NOLINTEND(cert-msc30-c,cert-msc50-cpp) */

KEPT static int fill_and_read(int *block, int size, int seed)
{
    for (int i = 0; i < size; i++)
        block[i] = seed + i;
    return block[seed % size];
}

KEPT static void reuse_blocks(int n, int *a)
{
    for (int i = 0; i < n; i++) { /* mark: malloc_reuse */
        int *block = malloc(SCRATCH * sizeof *block);
        a[i] = fill_and_read(block, SCRATCH, a[i]);
        free(block);
    }
}

KEPT static void reuse_grown_blocks(int n, int *a)
{
    for (int i = 0; i < n; i++) { /* mark: realloc_reuse */
        int *block = calloc(SCRATCH, sizeof *block);
        block[1] += a[i];
        int *grown = realloc(block, (40 + i) * SCRATCH * sizeof *block);
        a[i] = fill_and_read(grown + SCRATCH, SCRATCH, grown[1]);
        free(grown);
    }
}

KEPT static void reuse_pages(int n, int *a)
{
    for (int i = 0; i < n; i++) { /* mark: mmap_reuse */
        int *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        a[i] = fill_and_read(page, SCRATCH, a[i] + page[3]);
        munmap(page, 4096);
    }
}

/* The block moves, and what it holds moves with it. */
KEPT static int grow_one_block(int n)
{
    int *block = calloc(1, sizeof *block);
    for (int i = 1; i < n; i++) { /* mark: realloc_carries */
        int *grown = realloc(block, i * 40000 * sizeof *block);
        grown[i] = grown[i - 1] % 7 + i;
        block = grown;
    }
    return block[n - 1];
}

KEPT static int chase(const Link *link)
{
    int length = 0;
    for (; link; link = link->next) /* mark: chase */
        length++;
    return length;
}

KEPT static void generate(int n, int *out)
{
    unsigned state = 1;
    for (int i = 0; i < n; i++) { /* mark: generator */
        state = state * 1664525 + 1013904223;
        out[i] = (int)(state >> 20);
    }
}

KEPT static int plain_sum(int n, const int *a)
{
    int total = 0;
    for (int i = 0; i < n; i++) /* mark: plain_sum */
        total += a[i];
    return total;
}

KEPT static void eight_back(int n, int *a)
{
    for (int i = 0; i < n; i++) /* mark: eight_back */
        a[i + 8] = (a[i] >> 1) + 1;
}

/* An optimiser makes a memmove of the inner loop. */
KEPT static void shift_repeatedly(int times, int n, int *a)
{
    for (int t = 0; t < times; t++)     /* mark: shifts */
        for (int i = 0; i < n - 1; i++) /* mark: shift */
            a[i] = a[i + 1];
}

/* An optimiser takes the last iteration, which has the only dependence, out of the loop. */
KEPT static void close_ring(long n, int *a)
{
    for (long i = 0; i < n; i++)
        a[i] = a[i + 1 < n ? i : 0] * 3 + 1;
}

KEPT static void bump_chars(int n, char *text)
{
    for (int i = 0; i < n; i++) /* mark: adjacent_chars */
        text[i] = (char)(text[i] * 3 + 1);
}

KEPT static void bump_overlapping_words(int n, char *bytes)
{
    for (int i = 0; i < n; i++) { /* mark: overlapping_words */
        uint32_t word;
        memcpy(&word, bytes + 3 * i, sizeof word);
        word = word * word + 1;
        memcpy(bytes + 3 * i, &word, sizeof word);
    }
}

KEPT static int least_by_branch(int n, const int *a)
{
    int least = LENGTH;
    for (int i = 0; i < n; i++) { /* mark: min_by_branch */
        if (a[i] < least) {
            __asm__ volatile(""); /* keeps the branch */
            least = a[i];
        }
    }
    return least;
}

KEPT static int least_by_move(int n, const int *a)
{
    int least = LENGTH;
    for (int i = 0; i < n; i++) /* mark: min_by_move */
        least = a[i] < least ? a[i] : least;
    return least;
}

KEPT static int place_of_greatest(int n, const int *a)
{
    int greatest = -1, place = -1;
    for (int i = 0; i < n; i++) { /* mark: argmax */
        if (a[i] > greatest) {
            greatest = a[i];
            place = i;
        }
    }
    return place;
}

KEPT static int parity(int n, const int *a)
{
    int bits = 0;
    for (int i = 0; i < n; i++) /* mark: xor */
        bits ^= a[i];
    return bits;
}

KEPT static double sum_of_tenths(int n, const int *a)
{
    double total = 0;
    for (int i = 0; i < n; i++) /* mark: double_sum */
        total += a[i] / 10.0;
    return total;
}

KEPT static void read_and_print(int n, int fd)
{
    unsigned char buffer[8];
    for (int i = 0; i < n; i++) {                    /* mark: read_and_print */
        long size = read(fd, buffer, sizeof buffer); /* mark: read */
        printf("%ld %d\n", size, buffer[1]);         /* mark: print */
    }
}

KEPT static void write_lines(int n)
{
    for (int i = 0; i < n; i++)                        /* mark: writes */
        CHECK(write(STDOUT_FILENO, "line\n", 5) == 5); /* mark: write */
}

KEPT static void read_ahead(int n, int fd, int *words, int *out)
{
    for (int i = 0; i < n; i++) {                                           /* mark: read_ahead */
        CHECK(pread(fd, &words[i + 3], sizeof *words, i) == sizeof *words); /* mark: kernel_write */
        out[i] = words[i];                                                  /* mark: use_of_read */
    }
}

KEPT static void scatter_once_each(int n, const int *index, int *out)
{
    for (int i = 0; i < n; i++) /* mark: unique_indices */
        out[index[i]] = i;
}

KEPT static void scatter(int n, const int *index, int *out)
{
    for (int i = 0; i < n; i++) /* mark: repeated_indices */
        out[index[i]] = i;      /* mark: scatter */
}

KEPT static void double_until(int n, int *a, int stop)
{
    for (int i = 0; i < n; i++) { /* mark: break_taken */
        if (a[i] == stop)
            break;
        a[i] *= 2;
    }
}

KEPT static void triple_until(int n, int *a, int stop)
{
    for (int i = 0; i < n; i++) { /* mark: break_not_taken */
        if (a[i] == stop)
            break;
        a[i] *= 3;
    }
}

KEPT static void halve_or_jump(int *number, int stop, jmp_buf escape)
{
    if (*number == stop)
        longjmp(escape, 1);
    *number /= 2;
}

KEPT static void halve_until(int n, int *a, int stop, jmp_buf escape)
{
    for (int i = 0; i < n; i++) /* mark: left_by_jump */
        halve_or_jump(&a[i], stop, escape);
}

KEPT static void jump_and_go_on(int n, int *a)
{
    jmp_buf escape;
    if (!setjmp(escape))
        halve_until(n, a, a[n / 2], escape);
    for (int i = 0; i < n; i++) /* mark: after_jump */
        a[i] ^= i;
}

KEPT static int keep_last(int n, int *a)
{
    int last = 0;
    for (int i = 0; i < n; i++) { /* mark: last_value */
        last = a[i] * a[i];
        a[i] = last % 11;
    }
    return last;
}

KEPT static void negate(int n, int *a)
{
    for (int i = 0; i < n; i++) /* mark: one_iteration */
        a[i] = -a[i];
}

/* Gives the statement fresh numbers in `a` and `b`, and prints what it leaves there. */
#define TRY(statement) (a = make_numbers(), b = make_numbers(), statement, show(a, b))

KEPT static void show(const int *a, const int *b)
{
    unsigned check = 0;
    for (int i = 0; i < LENGTH; i++)
        check = check * 31 + a[i] + b[i];
    printf("%x\n", check);
}

static void run_memory(int n)
{
    int *a, *b;
    TRY(prefix_sum(n, a, b));
    TRY(pull_from_next(n, a));
    TRY(triangular_multiply(SIDE, (void *)a, (void *)b));
    TRY(scale_rows(SIDE, a, (void *)b));
    TRY(call_with_scratch(n, a));
    TRY(share_scratch(n, SCRATCH, a));
    TRY(generate(n, a));
    TRY(shift_repeatedly(5, n, a));
    TRY(close_ring(n, a));
    TRY(bump_chars(n, (char *)a));
    TRY(bump_overlapping_words(n, (char *)a));
    a = calloc(LENGTH + 8, sizeof *a);
    eight_back(LENGTH, a);
    count_levels(n, b);
    show(a, levels);
}

static void run_libraries(int n)
{
    int *a, *b, fd = open("/proc/self/exe", O_RDONLY);
    TRY(copy_rows_down(SIDE, (void *)a));
    TRY(copy_rows_across(SIDE, (void *)a, (void *)b));
    TRY(scale_in_old_style(SIDE, (void *)a));
    TRY(roll_dice(n, a));
    TRY(reuse_blocks(n, a));
    TRY(reuse_grown_blocks(n, a));
    TRY(reuse_pages(n, a));
    TRY(read_ahead(n, fd, a, b));
    printf("%d\n", grow_one_block(n));
    read_and_print(n, fd);
    write_lines(n);
}

static void run_registers(int n)
{
    int *a = make_numbers();
    Link links[SIDE] = {0};
    for (int i = 0; i < SIDE - 1; i++)
        links[i * 8 % SIDE].next = &links[(i + 1) * 8 % SIDE];
    printf("%d %d %d %d\n", sum_of_sums(n, a), chase(links), plain_sum(n, a), parity(n, a));
    printf("%d %d %d %g\n", least_by_branch(n, a), least_by_move(n, a), place_of_greatest(n, a), sum_of_tenths(n, a));
}

static void run_inputs(int n)
{
    int *a, *b;
    TRY(scatter_once_each(n, a, b));
    TRY(scatter(n, a, b));
    a[50] = a[43];
    scatter(n, a, b);
    show(a, b);
    TRY(double_until(n, a, a[n / 2]));
    TRY(triple_until(n, a, -1));
    TRY(find_next_multiples(n, a, b));
    TRY(jump_and_go_on(n, a));
    TRY(b[0] = keep_last(n, a));
    TRY(negate(1, a));
}

int main(void)
{
    run_memory(100);
    run_libraries(20);
    run_registers(100);
    run_inputs(100);
}
