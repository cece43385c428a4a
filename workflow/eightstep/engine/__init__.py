"""Compiling and sampling through CmdStan."""
