"""This program's version, and the newest archive format that it reads and writes."""

VERSION = "0.1.0"
FORMAT = 1
