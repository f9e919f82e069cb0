#include <stdio.h>

int main(void) {
    int count, number, largest = 0;
    if (scanf("%d", &count) != 1 || count < 1) {
        fprintf(stderr, "no numbers\n");
        return 1;
    }
    for (int i = 0; i < count && scanf("%d", &number) == 1; i++) {
        if (i == 0 || number > largest) largest = number;
    }
    printf("%d\n", largest);
    return 0;
}
