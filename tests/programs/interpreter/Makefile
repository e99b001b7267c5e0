CFLAGS = -O2 -Wall
OBJECTS = main.o loader.o table.o digest.o machine.o guest.o

interpreter: $(OBJECTS)
	$(CC) $(LDFLAGS) -o $@ $(OBJECTS)

$(OBJECTS): interpreter.h
