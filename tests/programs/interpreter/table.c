/* A small hash table with open addressing. The guest never fills it. */

#include "interpreter.h"

static inline int is_used(const Table *table, unsigned slot) {
    return table->used_slots >> slot & 1;
}

static inline unsigned slot_of(const Table *table, int64_t key) {
    unsigned slot = ((uint64_t)key * 2654435761u >> 8) % TABLE_SLOTS;
    while (is_used(table, slot) && table->keys[slot] != key)
        slot = (slot + 1) % TABLE_SLOTS;
    return slot;
}

/* Room for unused code. */

Value table_get(const Table *table, int64_t key) {
    unsigned slot = slot_of(table, key);
    return is_used(table, slot) ? table->values[slot] : (Value){.kind = NOTHING};
}

/* Room for unused code. */

void table_set(Table *table, int64_t key, Value value) {
    unsigned slot = slot_of(table, key);
    table->used_slots |= (uint64_t)1 << slot;
    table->keys[slot] = key;
    table->values[slot] = value;
}
