/* Prints the commonest word of its input, regardless of case. */
#include <ctype.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_WORDS = 20000
};

static long counts[MOST_WORDS];
static size_t word_count;
static ENTRY commonest = {"", &(long){0}};

void normalise(char *line)
{
    size_t length = strlen(line);
    for (size_t i = 0; i < length; i++)
        line[i] = (char)(isalpha((unsigned char)line[i]) ? tolower((unsigned char)line[i]) : ' ');
}

void count_word(char *word)
{
    ENTRY *entry = hsearch((ENTRY){word, NULL}, FIND);
    if (!entry && word_count < MOST_WORDS)
        entry = hsearch((ENTRY){strdup(word), &counts[word_count++]}, ENTER);
    if (entry && ++*(long *)entry->data > *(long *)commonest.data)
        commonest = *entry;
}

int main(void)
{
    hcreate((size_t)2 * MOST_WORDS);
    for (char line[4096]; fgets(line, sizeof line, stdin);) {
        normalise(line);
        for (char *word = strtok(line, " "); word; word = strtok(NULL, " "))
            count_word(word);
    }
    printf("%s %ld\n", commonest.key, *(long *)commonest.data);
    return 0;
}
