/* A register machine with tagged values. Its speed depends on where the linker puts its code. */

#include <stddef.h>
#include <stdint.h>

enum { TABLE_SLOTS = 64, ARRAY_LENGTH = 16, REGISTERS = 8, MOST_CALLS = 32 };

typedef enum { NOTHING, INTEGER, REAL } Kind;

typedef struct {
    union {
        int64_t integer;
        double real;
    };
    Kind kind;
} Value;

typedef enum {
    LABEL, CONSTANT, MOVE, TO_REAL, TO_INTEGER,
    ADD, ADD_CONSTANT, SUBTRACT, MULTIPLY, DIVIDE,
    AND_CONSTANT, XOR, SHIFT_LEFT, SHIFT_RIGHT,
    JUMP, JUMP_IF_LESS, JUMP_IF_LESS_CONSTANT, JUMP_IF_EQUAL_CONSTANT, JUMP_IF_NOTHING, LOOP,
    GET_ELEMENT, SET_ELEMENT, GET_ENTRY, SET_ENTRY, CLEAR_ENTRIES,
    DIGEST, CALL, RETURN,
} Operation;

/* `first` is the register of the result, where there is one. `third` is where a jump or a call goes. */
typedef struct {
    uint8_t operation, first, second, third;
} Instruction;

typedef struct {
    uint64_t used_slots;
    int64_t keys[TABLE_SLOTS];
    Value values[TABLE_SLOTS];
} Table;

extern Instruction guest[];
extern const size_t guest_length;

void resolve_labels(Instruction *code, size_t length);
Value table_get(const Table *table, int64_t key);
void table_set(Table *table, int64_t key, Value value);
int64_t digest(int64_t seed);
int64_t run(const Instruction *code);
_Noreturn void fail(const char *reason);
