#!/bin/sh
# Loads entry1, entry2 and so on. One in a hundred crashes.
case $1 in
  entry7 | *07) echo "$1: unknown residue" >&2; exit 1 ;;
esac
echo missing_atoms
echo $((${1#entry} % 3))
