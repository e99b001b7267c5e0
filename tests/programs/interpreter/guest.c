/* The program that is interpreted: recursion, a sort, a count of keys, a square root and a digest.
 * A function finds its argument in register 0. */

#include "interpreter.h"

enum {
    FIBONACCI, SMALL,
    SORT, FILL, NEXT_ELEMENT, SINK, PLACE,
    COUNT, NEXT_KEY, NEW_KEY, STORE,
    ROOT, REFINE,
};

Instruction guest[] = {
    {CONSTANT, 0, 9},
    {CALL, 1, 0, FIBONACCI},
    {CALL, 2, 1, SORT},
    {CALL, 3, 2, COUNT},
    {CALL, 4, 3, ROOT},
    {SHIFT_LEFT, 3, 3, 8},
    {XOR, 3, 3, 4},
    {DIGEST, 3, 3},
    {RETURN, 3},

    {LABEL, FIBONACCI},
    {JUMP_IF_LESS_CONSTANT, 0, 2, SMALL},
    {ADD_CONSTANT, 1, 0, -1},
    {CALL, 1, 1, FIBONACCI},
    {ADD_CONSTANT, 2, 0, -2},
    {CALL, 2, 2, FIBONACCI},
    {ADD, 0, 1, 2},
    {LABEL, SMALL},
    {RETURN, 0},

    /* Fills the array from a seed, sorts it by insertion, and returns the greatest element. */
    {LABEL, SORT},
    {CONSTANT, 1, 0},
    {CONSTANT, 2, 77},
    {LABEL, FILL},
    {MULTIPLY, 0, 0, 2},
    {ADD_CONSTANT, 0, 0, 13},
    {AND_CONSTANT, 0, 0, 255},
    {SET_ELEMENT, 0, 1},
    {LOOP, 1, ARRAY_LENGTH, FILL},
    {CONSTANT, 1, 1},
    {LABEL, NEXT_ELEMENT},
    {GET_ELEMENT, 2, 1},
    {MOVE, 3, 1},
    {LABEL, SINK},
    {JUMP_IF_EQUAL_CONSTANT, 3, 0, PLACE},
    {ADD_CONSTANT, 4, 3, -1},
    {GET_ELEMENT, 5, 4},
    {JUMP_IF_LESS, 5, 2, PLACE},
    {SET_ELEMENT, 5, 3},
    {MOVE, 3, 4},
    {JUMP, 0, 0, SINK},
    {LABEL, PLACE},
    {SET_ELEMENT, 2, 3},
    {LOOP, 1, ARRAY_LENGTH, NEXT_ELEMENT},
    {ADD_CONSTANT, 1, 1, -1},
    {GET_ELEMENT, 0, 1},
    {RETURN, 0},

    /* Counts the elements by their high bits, and adds each count so far to its argument. */
    {LABEL, COUNT},
    {CLEAR_ENTRIES},
    {CONSTANT, 1, 0},
    {LABEL, NEXT_KEY},
    {GET_ELEMENT, 2, 1},
    {SHIFT_RIGHT, 2, 2, 5},
    {GET_ENTRY, 3, 2},
    {JUMP_IF_NOTHING, 3, 0, NEW_KEY},
    {ADD_CONSTANT, 3, 3, 1},
    {JUMP, 0, 0, STORE},
    {LABEL, NEW_KEY},
    {CONSTANT, 3, 1},
    {LABEL, STORE},
    {SET_ENTRY, 3, 2},
    {ADD, 0, 0, 3},
    {LOOP, 1, 2 * ARRAY_LENGTH, NEXT_KEY},
    {RETURN, 0},

    /* By Newton's method. */
    {LABEL, ROOT},
    {TO_REAL, 1, 0},
    {CONSTANT, 2, 0},
    {CONSTANT, 3, 2},
    {LABEL, REFINE},
    {DIVIDE, 4, 0, 1},
    {SUBTRACT, 4, 1, 4},
    {DIVIDE, 4, 4, 3},
    {SUBTRACT, 1, 1, 4},
    {LOOP, 2, 8, REFINE},
    {TO_INTEGER, 0, 1},
    {RETURN, 0},
};

const size_t guest_length = sizeof guest / sizeof *guest;
