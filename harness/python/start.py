"""The program that every side's interpreter is started with."""

from _sealmark.boot import main

main()
