import type { FileHandle } from 'node:fs/promises';
import { libcOffThread } from './libc.js';

const POSIX_FADV_DONTNEED = 4;
const fadvise = libcOffThread('posix_fadvise', 'int', 'long', 'long', 'int');

/** Frees the memory that holds what of this file is on the disk already. It is advice, which a file system may ignore. */
export const dropCachedPages = ({ fd }: FileHandle): Promise<number> => fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
