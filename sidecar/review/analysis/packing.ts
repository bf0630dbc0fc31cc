// Values as bytes, for the time of one process. Events in time order are much like those before them, so each object is
// written as the members in which it differs from the last one that had the same keys.

/** A key, after certain others in an object. It keeps the value that it last had there. */
interface Slot {
  id: number;
  key: string;
  /** The slots of the keys that have followed it. */
  next: Slot[];
  /** Where the keys of the objects in its value start. */
  inner: Slot | undefined;
  value: unknown;
}

/** Each slot's key and previous slot; what to do, in order; and the strings, numbers and other plain values. */
type Packed = [keys: string[], previousIds: number[], codes: number[], atoms: unknown[]];

/** Any other code of a value is an array's length. In an object, a code is a changed slot's id, or `~id` of its last slot. */
const [ATOM, OBJECT] = [-1, -2];
/** An object with more keys to choose from than this gets new slots, so that the search stays short. */
const MAX_CHOICES = 32;

/** It takes some milliseconds to load, and most runs never need it. */
const v8 = (): typeof import('node:v8') => process.getBuiltinModule('node:v8');

class Packer {
  readonly packed: Packed = [[], [], [], []];
  readonly root = this.slot('', undefined);

  write(value: unknown, holder: Slot): void {
    const { 2: codes, 3: atoms } = this.packed;
    if (typeof value !== 'object' || value === null) {
      codes.push(ATOM);
      atoms.push(value);
    } else if (Array.isArray(value)) {
      codes.push(value.length);
      for (const item of value) this.write(item, holder);
    } else {
      codes.push(OBJECT);
      let slot = (holder.inner ??= this.slot('', undefined));
      for (const key in value) {
        const member = (value as Record<string, unknown>)[key];
        if (member === undefined) continue;
        slot = this.after(slot, key);
        if (slot.value === member) continue;
        codes.push(slot.id);
        this.write((slot.value = member), slot);
      }
      codes.push(~slot.id);
    }
  }

  private after(previous: Slot, key: string): Slot {
    const { next } = previous;
    for (let index = 0; index < next.length; index++) if (next[index]!.key === key) return next[index]!;
    const slot = this.slot(key, previous);
    if (next.length < MAX_CHOICES) next.push(slot);
    return slot;
  }

  private slot(key: string, previous: Slot | undefined): Slot {
    const [keys, previousIds] = this.packed;
    previousIds.push(previous?.id ?? -1);
    return { id: keys.push(key) - 1, key, next: [], inner: undefined, value: undefined };
  }
}

/** Takes what JSON can hold. Members that are undefined are left out. */
export function pack(values: unknown[]): Buffer {
  const packer = new Packer();
  packer.write(values, packer.root);
  return v8().serialize(packer.packed);
}

/** Members that were one object when they were packed may be one again. */
export function unpack(bytes: Buffer): unknown[] {
  const [keys, previousIds, codes, atoms] = v8().deserialize(bytes) as Packed;
  const values = new Array<unknown>(keys.length).fill(undefined);
  /** By an object's last slot, all of its slots. */
  const shapes = new Array<number[] | undefined>(keys.length).fill(undefined);
  let [codeAt, atomAt] = [0, 0];

  function shapeOf(last: number): number[] {
    const ids = [];
    for (let id = last; previousIds[id]! >= 0; id = previousIds[id]!) ids.push(id);
    return ids.reverse();
  }

  function read(): unknown {
    let code = codes[codeAt++]!;
    if (code === ATOM) return atoms[atomAt++];
    if (code !== OBJECT) {
      const items = new Array<unknown>(code);
      for (let index = 0; index < code; index++) items[index] = read();
      return items;
    }
    while ((code = codes[codeAt++]!) >= 0) values[code] = read();
    const object: Record<string, unknown> = {};
    for (const id of (shapes[~code] ??= shapeOf(~code))) {
      const key = keys[id]!;
      // A tool call's arguments can have any key.
      if (key === '__proto__') Object.defineProperty(object, key, { value: values[id], enumerable: true });
      else object[key] = values[id];
    }
    return object;
  }

  return read() as unknown[];
}

/** About how many bytes of memory a value takes, if it shares none. */
export function weigh(value: unknown): number {
  if (typeof value === 'string') return 16 + value.length;
  if (typeof value !== 'object' || value === null) return 8;
  let bytes = 16;
  if (Array.isArray(value)) for (const item of value) bytes += weigh(item);
  else {
    for (const key in value) {
      const member = (value as Record<string, unknown>)[key];
      bytes += typeof member === 'object' ? weigh(member) : typeof member === 'string' ? 8 + member.length : 8;
    }
  }
  return bytes;
}
