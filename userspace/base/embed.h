// SPDX-License-Identifier: Apache-2.0
/* Builds a text file into the binary. The Makefile must make the object depend on that file. */
#pragma once

/*
 * Declares `name` as a string that holds the file at `path`, from the top of the checkout. It is
 * global because -flto may put the assembly and its user in different objects.
 */
#define EMBED(name, path)                        \
	__asm__(".pushsection .rodata\n"         \
		".globl " #name "\n" #name ":\n" \
		".incbin \"" path "\"\n"         \
		".byte 0\n"                      \
		".popsection");                  \
	extern const char name[] __attribute__((visibility("hidden")))
