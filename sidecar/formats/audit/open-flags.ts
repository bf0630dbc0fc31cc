/** Flags of open(2) that x86 and Arm share. */
export const OPEN = { access: 0x3, create: 0x40, truncate: 0x200, closeOnExec: 0x80000, unnamed: 0x400000 } as const;
/** O_NOCTTY and O_NONBLOCK, with which gnulib opens each folder of a walk, for find, du, grep, rm, chmod and chown. */
export const WALK_FLAGS = 0x900;
export const AT_FDCWD = 0xffffff9c;
