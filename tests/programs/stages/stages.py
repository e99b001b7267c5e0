"""Ten stages, each of which does as much work as its argument says. With `serve SOCKET` first, it runs them for each client."""
import os
import socket
import sys

WORDS = [str(number * 7919 % 1000) for number in range(100)]


def scan(amount):
    state = 1
    for step in range(amount * 20):
        state = (state * 31 + step) % 65521
    return state


def parse(amount):
    state = 1
    for step in range(amount * 20):
        state = (state * 37 + step) % 65521
    return state


def resolve(amount):
    state = 1
    for step in range(amount * 20):
        state = (state * 41 + step) % 65521
    return state


def check(amount):
    state = 1
    for step in range(amount * 20):
        state = (state * 43 + step) % 65521
    return state


def lower(amount):
    state = 1
    for step in range(amount * 20):
        state = (state * 47 + step) % 65521
    return state


def copy(amount):
    total = 0
    for _ in range(amount):
        total += len(sorted(WORDS))
    return total


def clear(amount):
    total = 0
    for _ in range(amount):
        total += len(" ".join(WORDS).split())
    return total


def search(amount):
    total = 0
    for _ in range(amount):
        total += WORDS.count("5")
    return total


def format(amount):
    total = 0
    for _ in range(amount):
        total += len(repr(WORDS))
    return total


def convert(amount):
    total = 0
    for _ in range(amount):
        total += sum(map(int, WORDS))
    return total


def run(amounts):
    stages = [scan, parse, resolve, check, lower, copy, clear, search, format, convert]
    for stage, amount in zip(stages, amounts):
        stage(int(amount))


def serve(path, amounts):
    if os.path.exists(path):
        os.remove(path)
    server = socket.socket(socket.AF_UNIX)
    server.bind(path)
    server.listen()
    while True:
        with server.accept()[0] as client:
            run(amounts)
            client.send(b"a")


if sys.argv[1] == "serve":
    serve(sys.argv[2], sys.argv[3:])
else:
    run(sys.argv[1:])
