/* Turns the labels in jumps and calls into positions. */

#include "interpreter.h"

/* Room for unused code. */

void resolve_labels(Instruction *code, size_t length) {
    uint8_t positions[UINT8_MAX + 1] = {0};
    if (length > UINT8_MAX)
        fail("the guest program is too long");

    for (size_t at = 0; at < length; at++)
        if (code[at].operation == LABEL)
            positions[code[at].first] = at + 1;

    for (size_t at = 0; at < length; at++) {
        Operation operation = code[at].operation;
        if (operation == CALL || (operation >= JUMP && operation <= LOOP))
            code[at].third = positions[code[at].third];
    }
}
