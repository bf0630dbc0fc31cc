import { setFlagsFromString } from 'node:v8';

/** With memory to spare, V8 lets a heap grow to four times what is live. Reading large evidence would fill all of that. */
export function limitHeapGrowth(): void {
  setFlagsFromString('--heap-growing-percent=50');
}
