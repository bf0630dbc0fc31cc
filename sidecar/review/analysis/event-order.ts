import type { EventBase } from '../model/event.js';
import { compareContents, compareTexts } from './compare.js';

/** Within one tick of the kernel's clock, serial numbers give the order: a shorter one is smaller. */
const rankOf = ({ kind, ref }: EventBase): number => (kind === 'session' ? 0 : ref.length);

/** By time, to the microsecond. An unfolded lookup counts as `lookupLeadMs` earlier. */
export function eventOrder(lookupLeadMs: number): (a: EventBase, b: EventBase) => number {
  const timeOf = ({ kind, time, isFolded }: EventBase): number =>
    Math.max(0, Math.round((kind === 'dns' && !isFolded ? time - lookupLeadMs : time) * 1000));
  return (a, b) =>
    timeOf(a) - timeOf(b) ||
    rankOf(a) - rankOf(b) ||
    compareTexts(a.ref, b.ref) ||
    Number(a.isFolded ?? false) - Number(b.isFolded ?? false) ||
    compareContents(a, b);
}
