/* The interpreter's loop. */

#include "interpreter.h"

/* Where a call goes on after it has returned. */
typedef struct {
    const Instruction *next;
    Value *result;
} Caller;

static inline void set_integer(Value *target, int64_t integer) {
    target->integer = integer;
    target->kind = INTEGER;
}

static inline void set_real(Value *target, double real) {
    target->real = real;
    target->kind = REAL;
}

/* Field by field, since one wide load after two narrow stores would stall, and hide all else. */
static inline void copy(Value *target, const Value *source) {
    target->integer = source->integer;
    target->kind = source->kind;
}

static inline int64_t integer_of(const Value *value) {
    if (value->kind != INTEGER)
        fail("an integer is needed");
    return value->integer;
}

/* Room for unused code. */

/* Kept apart from the loop, so that this file has two hot functions. */
__attribute__((noinline)) double real_of(const Value *value) {
    if (value->kind == NOTHING)
        fail("a number is needed");
    return value->kind == REAL ? value->real : (double)value->integer;
}

/* Room for unused code. */

#define FIRST (&registers[now.first])
#define SECOND (&registers[now.second])
#define THIRD (&registers[now.third])

#define ARITHMETIC(operator)                                           \
    if (SECOND->kind == INTEGER && THIRD->kind == INTEGER)             \
        set_integer(FIRST, SECOND->integer operator THIRD->integer);   \
    else                                                               \
        set_real(FIRST, real_of(SECOND) operator real_of(THIRD))

int64_t run(const Instruction *code) {
    static Value stack[(MOST_CALLS + 1) * REGISTERS], array[ARRAY_LENGTH];
    static Caller callers[MOST_CALLS];
    static Table table;
    Value *registers = stack;
    const Instruction *next = code;
    int depth = 0;

    for (;;) {
        Instruction now = *next++;
        switch ((Operation)now.operation) {
        case LABEL:
            break;
        case CONSTANT:
            set_integer(FIRST, now.second);
            break;
        case MOVE:
            copy(FIRST, SECOND);
            break;
        case TO_REAL:
            set_real(FIRST, real_of(SECOND));
            break;
        case TO_INTEGER:
            set_integer(FIRST, (int64_t)real_of(SECOND));
            break;
        case ADD:
            ARITHMETIC(+);
            break;
        case ADD_CONSTANT:
            set_integer(FIRST, integer_of(SECOND) + (int8_t)now.third);
            break;
        case SUBTRACT:
            ARITHMETIC(-);
            break;
        case MULTIPLY:
            ARITHMETIC(*);
            break;
        case DIVIDE:
            set_real(FIRST, real_of(SECOND) / real_of(THIRD));
            break;
        case AND_CONSTANT:
            set_integer(FIRST, integer_of(SECOND) & now.third);
            break;
        case XOR:
            set_integer(FIRST, integer_of(SECOND) ^ integer_of(THIRD));
            break;
        case SHIFT_LEFT:
            set_integer(FIRST, integer_of(SECOND) << now.third);
            break;
        case SHIFT_RIGHT:
            set_integer(FIRST, integer_of(SECOND) >> now.third);
            break;
        case JUMP:
            next = code + now.third;
            break;
        case JUMP_IF_LESS:
            if (integer_of(FIRST) < integer_of(SECOND))
                next = code + now.third;
            break;
        case JUMP_IF_LESS_CONSTANT:
            if (integer_of(FIRST) < now.second)
                next = code + now.third;
            break;
        case JUMP_IF_EQUAL_CONSTANT:
            if (integer_of(FIRST) == now.second)
                next = code + now.third;
            break;
        case JUMP_IF_NOTHING:
            if (FIRST->kind == NOTHING)
                next = code + now.third;
            break;
        case LOOP:
            if (++FIRST->integer < now.second)
                next = code + now.third;
            break;
        case GET_ELEMENT:
            copy(FIRST, &array[(uint64_t)integer_of(SECOND) % ARRAY_LENGTH]);
            break;
        case SET_ELEMENT:
            copy(&array[(uint64_t)integer_of(SECOND) % ARRAY_LENGTH], FIRST);
            break;
        case GET_ENTRY:
            *FIRST = table_get(&table, integer_of(SECOND));
            break;
        case SET_ENTRY:
            table_set(&table, integer_of(SECOND), *FIRST);
            break;
        case CLEAR_ENTRIES:
            table.used_slots = 0;
            break;
        case DIGEST:
            set_integer(FIRST, digest(integer_of(SECOND)));
            break;
        case CALL:
            if (depth == MOST_CALLS)
                fail("the calls go too deep");
            callers[depth++] = (Caller){next, FIRST};
            copy(registers + REGISTERS, SECOND);
            registers += REGISTERS;
            next = code + now.third;
            break;
        case RETURN:
            if (depth == 0)
                return integer_of(FIRST);
            depth--;
            copy(callers[depth].result, FIRST);
            registers -= REGISTERS;
            next = callers[depth].next;
            break;
        default:
            __builtin_unreachable();
        }
    }
}
