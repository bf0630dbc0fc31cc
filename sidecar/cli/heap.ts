import { setFlagsFromString } from 'node:v8';

/** With memory to spare, V8 lets a heap grow to four times what is live. A long read makes that much garbage. */
export function limitHeapGrowth(): void {
  setFlagsFromString('--heap-growing-percent=50');
}
