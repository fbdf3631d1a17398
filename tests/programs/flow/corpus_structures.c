/* Sorting, searching, lists and graphs. */
#include "corpus.h"

enum {
    DEGREE = 6
};

typedef struct Node {
    struct Node *next;
    int value;
} Node;

static void swap(int *a, int *b)
{
    int held = *a;
    *a = *b;
    *b = held;
}

KEPT static void bubble_sort(int n, int *a)
{
    for (int pass = 0; pass < n - 1; pass++)   /* expect: serial */
        for (int i = 0; i < n - 1 - pass; i++) /* expect: serial */
            if (a[i] > a[i + 1])
                swap(&a[i], &a[i + 1]);
}

KEPT static void insertion_sort(int n, int *a)
{
    for (int i = 1; i < n; i++) { /* expect: serial */
        int key = a[i], j = i;
        while (j > 0 && a[j - 1] > key) { /* expect: serial */
            a[j] = a[j - 1];
            j--;
        }
        a[j] = key;
    }
}

KEPT static void odd_even_sort(int n, int *a)
{
    for (int phase = 0; phase < n; phase++)        /* expect: serial */
        for (int i = phase % 2; i + 1 < n; i += 2) /* expect: parallel */
            if (a[i] > a[i + 1])
                swap(&a[i], &a[i + 1]);
}

KEPT static void rank_sort(int n, const int *distinct, int *sorted)
{
    for (int i = 0; i < n; i++) { /* expect: parallel */
        int rank = 0;
        for (int j = 0; j < n; j++) /* expect: reduction */
            rank += distinct[j] < distinct[i];
        sorted[rank] = distinct[i];
    }
}

KEPT static int partition(int n, int *a, int pivot)
{
    int low = 0;
    for (int i = 0; i < n; i++) /* expect: serial */
        if (a[i] < pivot)
            swap(&a[i], &a[low++]);
    return low;
}

KEPT static void merge(int n, const int *a, const int *b, int *out)
{
    int i = 0, j = 0;
    for (int k = 0; k < n; k++) /* expect: serial */
        out[k] = a[i] <= b[j] ? a[i++] : b[j++];
}

KEPT static int keep_even(int n, const int *a, int *kept)
{
    int count = 0;
    for (int i = 0; i < n; i++) /* expect: serial */
        if (a[i] % 2 == 0)
            kept[count++] = a[i];
    return count;
}

KEPT static void reverse(int n, int *a)
{
    for (int i = 0, j = n - 1; i < j; i++, j--) /* expect: parallel */
        swap(&a[i], &a[j]);
}

KEPT static void add_mirror_image(int n, int *a)
{
    for (int i = 0; i < n; i++) /* expect: serial */
        a[i] = 2 * a[i] + a[n - 1 - i];
}

KEPT static void look_up_all(int n, const int *sorted, const int *keys, int *places)
{
    for (int i = 0; i < n; i++) { /* expect: parallel */
        int low = 0, high = n;
        while (low < high) { /* expect: serial */
            int middle = (low + high) / 2;
            if (sorted[middle] < keys[i])
                low = middle + 1;
            else
                high = middle;
        }
        places[i] = low;
    }
}

KEPT static void invert(int n, const int *permutation, int *inverse)
{
    for (int i = 0; i < n; i++) /* expect: parallel */
        inverse[permutation[i]] = i;
}

KEPT static void note_last_seen(int n, const int *keys, int *last_seen)
{
    for (int i = 0; i < n; i++) /* expect: serial */
        last_seen[keys[i]] = i;
}

KEPT static Node *link_in_order(int n, const int *order, Node *nodes)
{
    Node *head = NULL;
    for (int i = 0; i < n; i++) { /* expect: serial */
        Node *node = &nodes[order[i]];
        node->value = i;
        node->next = head;
        head = node;
    }
    return head;
}

KEPT static int list_total(const Node *head)
{
    int total = 0;
    for (const Node *node = head; node; node = node->next) /* expect: serial */
        total += node->value;
    return total;
}

KEPT static void breadth_first(const int *neighbours, int *depth, int *queue)
{
    int head = 0, tail = 1;
    depth[0] = 1;
    while (head < tail) { /* expect: serial */
        int from = queue[head++];
        for (int e = from * DEGREE; e < (from + 1) * DEGREE; e++) { /* expect: serial */
            if (!depth[neighbours[e]]) {
                depth[neighbours[e]] = depth[from] + 1;
                queue[tail++] = neighbours[e];
            }
        }
    }
}

KEPT static void pull_ranks(int n, int degree, const int *neighbours, const double *rank, double *next)
{
    for (int v = 0; v < n; v++) { /* expect: parallel */
        double incoming = 0;
        for (int e = 0; e < degree; e++) /* expect: reduction */
            incoming += rank[neighbours[v * degree + e]];
        next[v] = 0.15 + 0.85 * incoming / degree;
    }
}

KEPT static void relax_edges(int edges, const int *to, const int *length, int *distance)
{
    for (int e = 0; e < edges; e++) /* expect: serial */
        if (distance[e / DEGREE] + length[e] < distance[to[e]])
            distance[to[e]] = distance[e / DEGREE] + length[e];
}

KEPT static void jump_pointers(int n, int *parent)
{
    for (int v = 0; v < n; v++) /* expect: serial */
        parent[v] = parent[parent[v]];
}

KEPT static void add_up_subtrees(int n, int *weight)
{
    for (int v = n - 1; v > 0; v--) /* expect: serial */
        weight[(v - 1) / 2] += weight[v];
}

KEPT static void sieve(int n, char *composite)
{
    for (int p = 2; p * p < n; p++) /* expect: serial */
        if (!composite[p])
            for (int multiple = p * p; multiple < n; multiple += p) /* expect: parallel */
                composite[multiple] = 1;
}

/* With fixed sizes, gcc takes a row's end from the inner counter, and gives the first point a path of its own. */
KEPT static void nearest_points(int *nearest)
{
    static int points[30][24];
    for (int i = 0; i < 30; i++) /* expect: parallel */
        for (int d = 0; d < 24; d++)
            points[i][d] = abs(nearest[d + i] - points[i][d]) % 1000;
    for (int i = 1; i < 30; i++) { /* expect: parallel */
        int least = abs(points[i][3] - points[0][3]);
        for (int j = 1; j < i; j++) /* expect: reduction */
            if (abs(points[i][3] - points[j][3]) < least)
                least = abs(points[i][3] - points[j][3]);
        nearest[i] = least;
    }
}

static void run_sorts(int n)
{
    int *a = random_ints(n, 1000), *b = random_ints(n, 1000), *c = random_ints(n, 1000), *out = random_ints(n, 9);
    bubble_sort(n, a);
    insertion_sort(n, b);
    merge(n, a, b, out);
    odd_even_sort(n, c);
    look_up_all(n, out, c, a);
    rank_sort(n, random_permutation(n), b);
    reverse(n, b);
    nearest_points(c);
    add_mirror_image(n, b);
    SHOW(a, n);
    SHOW(b, n);
    show_number(partition(n, random_ints(n, 1000), 500) + keep_even(n, c, out));
}

static void run_graphs(int n)
{
    int *neighbours = random_ints(n * DEGREE, n), *labels = zeroed(n, sizeof *labels);
    breadth_first(neighbours, labels, zeroed(n, sizeof(int)));
    SHOW(labels, n);
    double *ranks = random_doubles(n);
    pull_ranks(n / 4, 4 * DEGREE, neighbours, random_doubles(n), ranks);
    SHOW(ranks, n);
    labels = random_ints(n, n);
    relax_edges(n * DEGREE, neighbours, random_ints(n * DEGREE, 10), labels);
    jump_pointers(n, labels);
    add_up_subtrees(n, labels);
    SHOW(labels, n);
}

void run_structures(int n)
{
    run_sorts(n / 3);
    run_graphs(n);
    int *places = zeroed(n, sizeof *places);
    invert(n, random_permutation(n), places);
    show_number(list_total(link_in_order(n, places, zeroed(n, sizeof(Node)))));
    note_last_seen(n, random_ints(n, n), places);
    SHOW(places, n);
    char *composite = zeroed(n, 1);
    sieve(n, composite);
    SHOW(composite, n);
}
