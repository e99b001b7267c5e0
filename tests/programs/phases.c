// Two functions that take about the same time. -DPARSE=N gives the first N percent of its usual work.
volatile unsigned long state = 1;
volatile long parse_percent = PARSE;

#define STIR(steps, odd) \
    unsigned long value = state; \
    for (long step = steps; step > 0; step--) value = (value ^ value >> 7) * odd; \
    state = value

__attribute__((noinline)) void parse(void) { STIR(100000 * parse_percent, 3141592653u); }
__attribute__((noinline)) void render(void) { STIR(10000000, 2718281829u); }

int main(void) {
    parse();
    render();
}
