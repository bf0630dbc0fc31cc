import { setFlagsFromString } from 'node:v8';

/** Sets V8 up for reading evidence. */
export function tuneForEvidence(): void {
  // With memory to spare, V8 lets a heap grow to four times what is live. Large evidence would fill all of that.
  setFlagsFromString('--heap-growing-percent=30');
  // V8 would compile each of some hundred patterns twice: for its first use, and to machine code for its second.
  setFlagsFromString('--no-regexp-tier-up');
  // Node 20 spends a third of a small job optimising code that is about to end. Later ones lack this flag.
  if (process.versions.node.startsWith('20.')) setFlagsFromString('--interrupt-budget=300000');
}
